"""The kinds that are child processes. `claude-cli` meets only the stand-in written here."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.cli import run
from tests.support.files import ROOT, advisories, snapshot, write
from tests.support.prevention import SKILL, measure

ADAPTER = """
import json, os, re, sys, time

def note(word):
    with open("events", "a") as file:
        file.write(word + " ")

def reply(request, **more):
    prompt = request["messages"][0]["text"]
    package, severity = re.search(r"(pkg\\d+), class (\\w+)", prompt).groups()
    text = json.dumps({"package": package, "severity": severity})
    print(json.dumps({"id": request["id"], "text": text} | more), flush=True)

first_life = not os.path.exists("events")
note("start")
requests = map(json.loads, sys.stdin)
"""
PLAIN = "for request in requests: note('ask'); reply(request)"


def adapted(body, count=4, **settings):
    write("my adapter.py", ADAPTER + body)
    return run("advisory", advisories(count), "command:python -u 'my adapter.py'", **settings)


def events():
    return Path("events").read_text().split()


def test_the_example_adapter_works():
    adapter = ROOT / "data/systems/advisory/example/adapter.py"
    done = run("advisory", advisories(4), f"command:python '{adapter}'")
    assert done.pick("answered", "severity_accuracy", "action_accuracy") == [4, 0.25, 1]


def test_one_process_answers_all_in_any_order_and_ends_by_itself():
    body = (
        "for pair in zip(requests, requests):\n"
        "    for request in reversed(pair): reply(request, cost_usd=request['options']['top_p'])\n"
        "note('end')"
    )
    assert adapted(body, concurrency=2, top_p=0.5).pick("package_accuracy", "cost_usd") == [1, 2]
    assert events() == ["start", "end"]


def test_a_changed_adapter_file_or_revision_asks_again():
    write("weights", "1")
    steps = [(PLAIN, {}, 4), (PLAIN, {"concurrency": 3}, 4), (PLAIN + " # edit", {}, 8)]
    steps += [(PLAIN, {"revision": "b"}, 12), (PLAIN, {"files": "weights"}, 16)]
    for body, settings, asked in steps:
        assert adapted(body, **settings).code == 0
        assert events().count("ask") == asked
    write("weights", "2")
    adapted(PLAIN, files="weights")
    assert events().count("ask") == 20


@pytest.mark.parametrize("fault", ["sys.exit(1)", "time.sleep(600)"])
def test_an_adapter_that_dies_or_hangs_is_started_again(fault):
    body = f"for r in requests:\n    if first_life and r['id'] == 3: {fault}\n    reply(r)"
    assert adapted(body, timeout=3).pick("package_accuracy") == [1]
    assert events() == ["start", "start"]


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("", 3, "exited with 0 before it answered"),
        ("print('Loading...'); " + "next(requests)", 2, "standard error"),
        ("for r in requests: reply(r, error='busy')", 3, "busy"),
        ("for r in requests: reply(r, error='no licence', fatal=True)", 2, "no licence"),
        ("for r in requests: reply(r, text=7)", 3, "not in the shape"),
    ],
)
def test_an_adapters_failure_is_no_result(body, code, words):
    assert words in adapted(body, retries=0).error(code)
    assert not snapshot("out")


def test_a_missing_adapter_is_named():
    assert (
        "no-such-adapter is not"
        in run("advisory", advisories(1), "command:no-such-adapter").error()
    )


INIT = {
    "type": "system",
    "subtype": "init",
    "tools": ["StructuredOutput"],
    "mcp_servers": [],
    "model": "m-2",
}
RESULT = {
    "type": "result",
    "subtype": "success",
    "result": "",
    "structured_output": {"severity": "low"},
    "total_cost_usd": 0.25,
}


def stand_in(*printed):
    seen = Path("seen.json").absolute()
    script = Path("stand-in").absolute()
    script.write_text(
        f"#!{sys.executable}\n"
        "import json, os, sys\n"
        "seen = {'words': sys.argv[1:], 'input': sys.stdin.read(), 'folder': os.listdir()}\n"
        "seen['environment'] = {k: os.environ.get(k) for k in "
        "('CLAUDECODE', 'CLAUDE_CODE_DISABLE_ATTACHMENTS')}\n"
        f"open({str(seen)!r}, 'w').write(json.dumps(seen))\n"
        f"for event in {printed!r}: print(json.dumps(event))\n"
    )
    script.chmod(0o755)
    return run("advisory", advisories(1), "claude-cli:--model", executable=script, retries=0)


def test_claude_cli_is_isolated_and_gets_the_prompt_on_a_closed_input():
    done = stand_in(INIT, RESULT)
    assert done.pick("severity_accuracy", "cost_usd") == [1, 0.25]
    assert "claude-cli:m-2@" in done.metrics["signature"]
    seen = json.loads(Path("seen.json").read_text())
    assert (seen["folder"], "pkg0" in seen["input"]) == ([], True)
    assert {"--setting-sources=", "--strict-mcp-config", "--model=--model"} <= set(seen["words"])
    assert seen["words"][seen["words"].index("--tools") + 1] == ""


@pytest.mark.parametrize(
    ("printed", "code", "words"),
    [
        ([], 3, "exited with 0 and no result"),
        ([RESULT], 2, "isolation is unknown"),
        ([INIT | {"tools": ["Bash"]}, RESULT], 2, "not isolated"),
        ([INIT | {"mcp_servers": [{"name": "mine"}]}, RESULT], 2, "mine"),
        ([{"type": "system", "subtype": "hook_response"}, INIT, RESULT], 2, "hook"),
        ([INIT, RESULT | {"is_error": True, "api_error_status": 529}], 3, "529"),
        ([INIT, RESULT | {"is_error": True, "result": "Please run /login"}], 2, "log in"),
    ],
)
def test_claude_cli_is_believed_only_when_isolated_and_successful(printed, code, words):
    assert words in stand_in(*printed).error(code)
    assert not snapshot("out")
    assert not list(Path(".secgauge").rglob("*.jsonl"))


def test_claude_cli_gets_the_prompt_verbatim_and_outside_any_session(monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert stand_in(INIT, RESULT).code == 0
    seen = json.loads(Path("seen.json").read_text())
    assert json.loads(seen["input"])["client_composed"] is True
    assert seen["words"][seen["words"].index("--input-format") + 1] == "stream-json"
    assert seen["environment"] == {"CLAUDECODE": None, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ({"result": "API Error: this request appears to violate our Usage Policy"}, "refused"),
        ({"result": "Prompt is too long"}, "too_long"),
        ({"result": "API Error: response exceeded the 64 output token maximum"}, "truncated"),
        ({"subtype": "error_max_structured_output_retries"}, "unparsable"),
    ],
)
def test_claude_clis_errors_that_the_model_caused_are_results(ending, status):
    result = RESULT | {"is_error": True, "structured_output": None} | ending
    assert stand_in(INIT, result).pick(status, "cost_usd") == [1, 0.25]


@pytest.mark.parametrize(
    "ending",
    [{}, {"result": '{"sev'}, {"is_error": True, "result": "API Error: 500 prompt is too long"}],
)
def test_claude_clis_doubtful_endings_stay_open(ending):
    assert "are open" in stand_in(INIT, RESULT | {"structured_output": None} | ending).error(3)


def test_an_adapters_empty_answer_is_a_result_only_with_a_stop():
    assert "is empty" in adapted("for r in requests: reply(r, text='')", retries=0).error(3)
    assert adapted("for r in requests: reply(r, text='', stop='done')").pick("unparsable") == [4]


@pytest.mark.parametrize(("settings", "repeated"), [({}, True), ({"reads_system": True}, False)])
def test_the_skill_reaches_an_adapter_that_reads_only_messages(settings, repeated):
    body = (
        "for r in requests:\n"
        "    json.dump(r, open('system' if 'system' in r else 'bare', 'w'))\n"
        "    print(json.dumps({'id': r['id'], 'text': 'Fine.'}), flush=True)"
    )
    write("adapter.py", ADAPTER + body)
    assert measure(None, 1, "command:python adapter.py", tiers="skill", **settings).code == 0
    request = json.loads(Path("system").read_text())
    assert request["system"] == SKILL
    assert request["messages"][0]["text"].startswith(SKILL) == repeated
