"""`show`, `doctor` and the progress display."""

import json
import os
import pty
import subprocess
import time
from contextlib import suppress

from tests.support.cli import arguments, ask, secgauge
from tests.support.files import advisories, write
from tests.support.server import Reply, chat, error, right, triage


def test_show_lists_errors_worst_first_and_prints_one_case(server):
    server.reply = lambda call: chat(triage(call, severity="low") + "\x1b[2J")
    ask(server, advisories(4))
    listing = secgauge("show", "out", "--limit", 2).stdout
    assert [line.split()[1] for line in listing.split("\n")[2:4]] == ["a003", "a002"]
    assert "3 wrong or unanswered; --limit 0" in listing
    case = secgauge("show", "out", "a003").stdout
    assert "Triage the security advisory" in case
    assert '"severity": "low", "action": "patch"}\\x1b[2J' in case
    assert "did you mean 'a003'" in secgauge("show", "out", "a-003").error()
    assert "has no results" in secgauge("show", "elsewhere").error()


def test_doctor_checks_every_system_and_pays_for_nothing(server, monkeypatch):
    monkeypatch.setenv("BAD_KEY", "bad")
    listing = Reply({"data": [{"id": "model-a"}], "models": [{"name": "model-a:latest"}]})
    server.reply = lambda call: error(401) if "authorization" in call.headers else listing
    model = {"kind": "openai", "model": "model-a", "base_url": server.url}
    systems = {
        "good": model,
        "tagged": model | {"kind": "ollama"},
        "typo": model | {"model": "modle-a"},
        "prefix": model | {"model": "model"},
        "unset": model | {"api_key_env": "NO_KEY"},
        "refused": model | {"api_key_env": "BAD_KEY"},
        "gone": {"kind": "command", "command": "no-such-adapter"},
    }
    scanners = {
        name: {"kind": "detect-secrets", "version": v}
        for name, v in (("now", "1.5.0"), ("old", "1.0"))
    }
    datasets = {"d": {"path": "d.jsonl"}}
    params = {
        "advisory": {"datasets": datasets, "systems": systems},
        "scanner": {"datasets": datasets, "systems": scanners},
        "contest": {"datasets": {}, "systems": {}},
        "prevention": {"datasets": {}, "systems": {}},
        "pairs": {"datasets": {}, "systems": {}},
    }
    write("params.yaml", json.dumps(params))
    done = secgauge("doctor")
    assert "6 of the checks failed" in done.error()
    assert [line.split()[2] for line in done.stdout.splitlines() if line.startswith("ok")] == [
        "good:",
        "tagged:",
        "now:",
    ]
    for words in ("did you mean 'model-a'", "NO_KEY is not set", "check the key in BAD_KEY"):
        assert words in done.stdout
    assert {call.path for call in server.calls} == {"/models", "/api/tags"}


def test_progress_is_one_plain_line_off_a_terminal(server):
    server.reply = lambda call: right(call) if call.number else error(429, retry_after="0")
    (line,) = ask(server, advisories(3), price__input=100, price__output=0).stderr.splitlines()
    assert line.startswith("advisory: 3/3 done, 3 calls (")
    assert line.endswith("1 retries, spend $0.0300")


def test_progress_is_a_bar_on_a_terminal(server):
    server.reply = lambda call: time.sleep(0.2) or right(call)
    words = arguments("advisory", advisories(4), "openai:m", base_url=server.url, concurrency=1)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    process = subprocess.Popen(
        ["secgauge", "run", *words, "--out", "out"],
        stderr=terminal,
        stdout=terminal,
        env=environment,
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait(60) == 0
    assert "\u2501" in shown.decode()
