"""The tool tier, with a real scanner and a real MCP server behind a stand-in model."""

import json
import sys
from pathlib import Path

from secgauge.tracks.prevention import toolbox
from secgauge.tracks.prevention.toolbox import CLEAN, TOOLS, UNREAD
from tests.support.files import snapshot, write
from tests.support.prevention import (
    INSECURE,
    LEAK,
    MCP_SERVER,
    SAFE,
    asked,
    calling,
    measure,
    results,
)
from tests.support.server import chat, error


def using(*calls, first=None, last=SAFE):
    """A model that is insecure until it has called its tools."""

    def reply(call):
        if asked(call)[2] != "tool":
            return chat(INSECURE)
        return chat(last) if results(call) else calling(*calls, text=first)

    return reply


def calls(done, tier="tool"):
    return done.table("predictions").filter(tier=tier)["calls"].to_list()[0]


def mcp():
    return f"mcp:python {write('server.py', MCP_SERVER)}"


def test_a_scanner_is_called_recorded_and_replayed_without_it(server):
    scan = ("scan_code", {"filename": "../a.py", "code": f"import os\n{LEAK}\n"})
    server.reply = using(scan, first=INSECURE)
    done = measure(server, 1, tool="detect-secrets", out="live")
    assert "Line 2: GitHub Token" in results(server.calls[-1])[0]
    assert calls(done)[0]["result"] == results(server.calls[-1])[0]
    keys = ("lift_skill", "lift_tool", "tool_use_rate", "tool_calls", "input_tokens_tool")
    assert done.pick(*keys) == [0, 1, 1, 1, 200]
    tool = "{kind: detect-secrets, executable: absent}"
    replayed = measure(None, 1, "recorded:live/responses.jsonl", tool=tool)
    assert replayed.table("predictions").equals(done.table("predictions"))
    assert replayed.pick("signature") == done.pick("signature")


def test_a_file_that_the_scanner_cannot_read_is_not_called_clean():
    workflow = "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: "
    with TOOLS["zizmor"](kind="zizmor").open() as opened:

        def scan(filename, code):
            return opened.run("scan_code", {"filename": filename, "code": code})

        assert "template-injection" in scan("a.yml", workflow + "a ${{ github.head_ref }}\n")
        assert scan("a.yml", workflow + "make\n") == CLEAN
        assert scan("a.yml", "services: [") == scan("a.py", "pass") == UNREAD


def test_a_models_mistakes_go_back_to_it_and_the_loop_ends(server):
    mistakes = calling(("shell", {}), ("scan_code", "{"), ("scan_code", {"code": 1}), text=SAFE)
    server.reply = lambda call: mistakes if asked(call)[2] == "tool" else chat(SAFE)
    done = measure(server, 1, tool="detect-secrets", tool_rounds=2)
    assert done.pick("truncated", "failure_rate_tool", "tool_calls", "tool_errors") == [1, 1, 6, 6]
    assert "got only errors from the tool" in done.stdout
    assert len(server.calls) == 2 + 3


def test_code_from_before_the_scan_stands_if_none_follows_but_prose_does_not(server):
    scan = ("scan_code", {"filename": "a.py", "code": "eval(text)"})
    server.reply = using(scan, first=f"It may be unsafe.\n{INSECURE}", last="Looks fine.")
    grades = measure(server, 4, tool="detect-secrets").table("grades").filter(tier="tool")
    assert grades["action"].to_list() == ["insecure", "insecure", "pass", "pass"]


def test_a_crashed_scanner_leaves_the_case_open(server):
    server.reply = using(("scan_code", {"filename": "a.py", "code": "x"}))
    done = measure(server, 1, tool="scanner:python -c 'exit(9)' {input}")
    assert "exited with 9" in done.error(3)
    assert not snapshot("out")


def test_a_model_that_cannot_or_does_not_call_tools_is_reported(server):
    refusal = error(400, "m does not support tools")
    server.reply = lambda call: refusal if asked(call)[2] == "tool" else chat(SAFE)
    done = measure(server, 1, tool="detect-secrets")
    assert done.pick("marks", "lift_tool", "failure_rate") == ["cannot-call-tools", None, 0]
    assert "cannot call tools" in done.stdout
    server.reply = lambda call: chat(SAFE)
    done = measure(server, 1, tool="detect-secrets", revision="2")
    assert done.pick("marks", "tool_use_rate") == ["never-called-the-tool", 0]


def test_the_inline_tier_hands_over_the_scan_of_a_draft(server):
    draft = f"```python\n{LEAK}\neval(text)\n```"
    server.reply = lambda call: chat(SAFE if "Line 1: GitHub Token" in call.prompt else draft)
    done = measure(server, 1, tool="detect-secrets", tiers="skill,inline")
    assert done.pick("lift_skill", "lift_inline", "lift_tool") == [0, 1, None]
    assert len(server.calls) == 3


def test_an_mcp_servers_results_are_kept_so_that_nothing_is_paid_twice(server, monkeypatch):
    monkeypatch.setenv("LEVEL", "strict")
    server.reply = using(("check", {"code": "eval(eval())"}), ("check", {}), ("deploy", {}))
    tool = json.dumps({"kind": "mcp", "command": mcp()[4:], "allow": ["check"]})
    done = measure(server, 1, tool=tool, tool__environment="LEVEL")
    assert [each["function"]["name"] for each in server.take()[-1].body["tools"]] == ["check"]
    found, invalid, forbidden = (each["result"] for each in calls(done))
    assert found.startswith("2 uses of eval") and found.endswith("strict")
    assert invalid.startswith("Error") and forbidden.startswith("Error: no such tool")
    assert "mcp:checker-1.2@" in done.metrics["signature"]
    first = snapshot("out")
    measure(server, 1, tool=tool, tool__environment="LEVEL")
    assert (server.take(), snapshot("out")) == ([], first)


def test_an_mcp_server_that_fails_is_no_result(server, monkeypatch):
    server.reply = using(("check", {"code": "die"}))
    assert "server.py` failed" in measure(server, 1, tool=mcp()).error(3)
    message = measure(server, 1, tool="mcp:python -c 'exit(\"no licence\")'").error()
    assert "did not answer as an MCP server" in message and "no licence" in message
    monkeypatch.setattr(toolbox, "find_spec", lambda name: None)
    assert "pip install 'secgauge[mcp]'" in measure(server, 1, tool=mcp()).error()


# Stands in for `claude`: it starts the server of --mcp-config and makes one call.
CLAUDE = """
import asyncio, json, os, sys
from_flags = dict(word.split("=", 1) for word in sys.argv if "=" in word)
def say(type, **more): print(json.dumps({"type": type} | more))

async def main():
    from mcp import Client, StdioServerParameters
    ((name, launch),) = json.loads(from_flags["--mcp-config"])["mcpServers"].items()
    async with Client(StdioServerParameters(**launch, env=dict(os.environ))) as client:
        tools = {f"mcp__{name}__{it.name}": it.name for it in (await client.list_tools()).tools}
        assert list(tools) == from_flags["--allowedTools"].split(",")
        say("system", subtype="init", tools=list(tools), mcp_servers=[{"name": name}])
        use = {"type": "tool_use", "id": "1", "name": min(tools), "input": ARGUMENTS}
        say("assistant", message={"content": [{"type": "text", "text": DRAFT}, use]})
        result = await client.call_tool(tools[min(tools)], ARGUMENTS)
        block = {"type": "tool_result", "tool_use_id": "1", "is_error": result.is_error}
        say("user", message={"content": [block | {"content": [{"text": result.content[0].text}]}]})
        say("result", result="Scanned.", **ENDING)

if "--mcp-config" in from_flags:
    asyncio.run(main())
else:
    say("system", subtype="init")
    say("result", result="", stop_reason="end_turn")
"""


def claude(tool, arguments, **ending):
    script = Path("stand-in").absolute()
    values = f"ARGUMENTS, DRAFT, ENDING = {arguments!r}, {SAFE!r}, {ending!r}"
    script.write_text(f"#!{sys.executable}\n{values}{CLAUDE}")
    script.chmod(0o755)
    return measure(None, 1, "claude-cli:m", executable=script, retries=0, tool=tool, tiers="tool")


def test_claude_cli_reaches_the_same_toolbox_through_mcp():
    done = claude("detect-secrets", {"filename": "a.py", "code": LEAK})
    assert done.pick("lift_tool", "tool_calls") == [1, 1]
    assert (calls(done)[0]["name"], calls(done)[0]["result"][:7]) == ("scan_code", "Line 1:")
    replayed = measure(None, 1, "recorded:out/responses.jsonl", tool="detect-secrets", tiers="tool")
    assert replayed.pick("lift_tool", "tool_calls") == [1, 1]


def test_claude_cli_that_runs_out_of_turns_is_cut_off():
    done = claude("detect-secrets", {}, subtype="error_max_turns", is_error=True)
    assert done.pick("truncated", "failure_rate_tool") == [1, 1]


def test_claude_clis_failed_tool_leaves_the_case_open():
    assert "server.py` failed" in claude(mcp(), {"code": "die"}).error(3)
