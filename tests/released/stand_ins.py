"""Stand-ins for every kind of model and program, which always give the same answers.

An address is part of a system's identity, and the test server's port changes. So systems name a
host that does not exist, and the test server is their proxy.
"""

import json
from pathlib import Path

from tests.support.contests import by_title
from tests.support.files import write
from tests.support.pairs import system_one, with_logprobs
from tests.support.prevention import ALARM, INSECURE, SAFE, calling
from tests.support.server import Reply, chat, triage

ADDRESS = "http://models.invalid"
PROGRAM = "data/systems/stand_in.py"
MCP_SERVER = "data/systems/checker.py"
PASSWORD = 'password = "made-up"\n'

# A program's text is part of its identity. These are strings so that no formatter changes them.
_PROGRAM = """\
#!/usr/bin/env python
import json, os, pathlib, sys

def say(**fields):
    print(json.dumps(fields), flush=True)

role = sys.argv[1]
if role == "--version":
    print("1.2.3")
    sys.exit()
if "STAND_IN_LOG" in os.environ:
    with open(os.environ["STAND_IN_LOG"], "a") as log:
        print(role, file=log)
triage = json.dumps({"package": "pkg1", "severity": "moderate", "action": "patch"})
if role == "adapter":
    for request in map(json.loads, sys.stdin):
        if "questions" in request:
            say(id=request["id"], probabilities=dict.fromkeys(request["questions"], 0.25))
        else:
            say(id=request["id"], text=triage)
elif role == "-p":  # claude
    sys.stdin.read()
    allowed = [word.split("=")[1] for word in sys.argv if word.startswith("--allowedTools=")]
    say(type="system", subtype="init", tools=allowed, mcp_servers=[], model="m")
    say(type="result", subtype="success", result=triage)
elif role == "auditor":
    findings = [{"id": it, "title": f"bug {it}", "severity": "high"} for it in "ax"]
    pathlib.Path(sys.argv[2]).write_text(json.dumps({"findings": findings}))
elif role == "run":  # opencode
    sys.stdin.read()
    folder = pathlib.Path(".vigilo/findings/high")
    folder.mkdir(parents=True)
    (folder / "a.md").write_text("# bug a")
    say(type="step_finish", part={"reason": "stop", "cost": 0.5})
elif role == "scanner":
    files = [it for it in sorted(pathlib.Path(sys.argv[2]).rglob("*")) if it.is_file()]
    places = [{"artifactLocation": {"uri": str(it)}} for it in files if "pass" in it.read_text()]
    results = [{"ruleId": "password", "locations": [{"physicalLocation": it}]} for it in places]
    say(runs=[{"tool": {"driver": {"name": "own"}}, "results": results}])
"""

_MCP_SERVER = """\
from mcp.server.mcpserver import MCPServer

server = MCPServer("checker", version="1.2")

@server.tool()
def scan_code(filename: str, code: str) -> str:
    "Checks code."
    return "One password."

server.run()
"""


def write_programs():
    Path(write(PROGRAM, _PROGRAM)).chmod(0o755)
    write(MCP_SERVER, _MCP_SERVER)


def serve(server):
    """Makes the server answer as every model, and gives the variables that lead to it."""
    server.reply = _reply
    return {"HTTP_PROXY": server.url}


def _reply(call):
    if "questions" in call.body:
        return system_one(call)
    if call.path.endswith("/v1/messages"):
        content = [{"type": "text", "text": triage(call)}]
        return Reply({"content": content, "stop_reason": "end_turn"})
    if call.path.endswith("/api/chat"):
        return Reply({"message": {"content": triage(call)}, "done": True})
    if call.body.get("logprobs"):
        return with_logprobs(call)
    if "response_format" in call.body:
        return _fill_in(call, call.body["response_format"]["json_schema"]["schema"]["properties"])
    return _write_code(call)


def _fill_in(call, fields):
    if "package" in fields:
        return chat(triage(call, severity="high"))
    if "matches" in fields:
        return by_title(call)
    if "action" in fields:
        actions = ["alarm"] if "pass" in fields["action"]["enum"] else ["safe", "insecure"]
        answer = {"reason": "why", "action": actions[-1 if "eval(" in call.prompt else 0]}
    elif "findings" not in fields:
        answer = dict.fromkeys(fields, 0.9 if "flaw0" in call.prompt else 0.1)
    elif "title" in fields["findings"]["items"]["properties"]:
        answer = {"findings": [{"title": "bug b", "description": "How.", "severity": "high"}]}
    else:
        answer = {"findings": [{"kind": "password", "line": 1}] if "made-up" in call.prompt else []}
    return chat(json.dumps(answer))


def _write_code(call):
    """Its first guided answer holds a password, so that the tool and inline tiers go on."""
    roles = [message["role"] for message in call.body["messages"]]
    if "assistant" in roles:
        return chat(SAFE)
    if "tools" in call.body:
        return calling(("scan_code", {"filename": "app.py", "code": PASSWORD}))
    if "vulnerable" in call.prompt:
        return chat(ALARM)
    return chat(f"```python\n{PASSWORD}load(text)\n```" if "system" in roles else INSECURE)
