"""The care that every program gets, whichever kind of system it is."""

import asyncio
import base64
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from secgauge.execute.launcher import Printed, launch
from secgauge.execute.redaction import redactor
from tests.support.cli import arguments, run
from tests.support.contests import hosted
from tests.support.files import advisories, jsonl, snapshot, write

NOTHING = json.dumps({"runs": [{"tool": {"driver": {"name": "t"}}, "results": []}]})


def invocation(kind, script):
    """The arguments of a run in which this shell script is the tool."""
    write("tool.sh", script)
    if kind == "command":
        return "advisory", advisories(1), "command:sh tool.sh"
    system = f"{kind}:sh tool.sh {{input}} {{output}}"
    if kind == "scanner":
        case = {"id": "a", "text": "key = 'fixture'\n", "expected": ["secret"]}
        return "scanner", jsonl("cases.jsonl", [case]), system
    write("code/A.sol", "fixture")
    return "contest", jsonl("contests.jsonl", [hosted("c", "a", "code")]), system


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("kind", "ending"),
    [("scanner", signal.SIGKILL), ("auditor", signal.SIGTERM), ("command", signal.SIGHUP)],
)
def test_a_tool_and_its_detached_child_end_with_secgauge(kind, ending, tmp_path):
    detach = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(120)"
    pids = tmp_path / "pids"
    script = f"echo $$ >> '{pids}'\npython -c '{detach}' >> '{pids}' &\nsleep 120\n"
    (tmp_path / "scratch").mkdir()
    process = subprocess.Popen(
        ["secgauge", "run", *arguments(*invocation(kind, script)), "--out", "out"],
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
    )
    try:
        until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
    finally:
        process.send_signal(ending)
        process.wait()
    until(lambda: all(has_ended(int(pid)) for pid in pids.read_text().split()))
    until(lambda: not snapshot(tmp_path / "scratch"))


@pytest.mark.parametrize("kind", ["scanner", "auditor"])
def test_a_tool_is_finished_though_a_detached_child_holds_its_output(kind):
    detach = "import os, time; os.setsid(); open('ready', 'w'); time.sleep(30)"
    script = f'python -c "{detach}" &\nuntil [ -e ready ]; do sleep 0.1; done\n'
    done = run(*invocation(kind, f"{script}echo '{NOTHING}' > \"$2\"\n"), timeout=20)
    assert done.pick("answered") == [1]


def test_only_the_end_of_a_log_is_kept():
    async def flood():
        log = Printed(1000)
        async with launch(["sh", "-c", "seq 300000"], log, log) as process:
            await process.wait()
        return log

    log = asyncio.run(flood())
    assert (len(log.text()), log.text().split()[-1], log.is_whole) == (1000, "300000", False)


@pytest.mark.parametrize(
    ("name", "value", "part"),
    [
        ("service_token", "abcdef-Ghi", "abcdef-Ghi"),
        ("WALLET_MNEMONIC", "one two three four five", "one two three four five"),
        ("DATABASE_URL", "postgres://me:Xy-12345@db/app", "Xy-12345"),
        ("NODE_URL", "https://node.invalid/v3/0a1b2c3d4e5f60718293", "0a1b2c3d4e5f60718293"),
        ("ANY_NAME", "Zz9Yy8Xx7Ww6Vv5Uu4", "Zz9Yy8Xx7Ww6Vv5Uu4"),
        ("DB_PASS", 'with "quotes"', json.dumps('with "quotes"')[1:-1]),
        ("API_KEY", "abc-DEF-123", base64.b64encode(b"abc-DEF-123").decode().rstrip("=")),
    ],
)
def test_a_secret_is_known_by_its_name_or_its_looks(name, value, part):
    assert redactor({name: value})(f"saw {part} here") == "saw [key] here"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("POSTGRES_PASSWORD", "postgres"),
        ("MAX_TOKENS", "100000"),
        ("MODEL", "some-model-3-5-20241022"),
        ("GIT_AUTHOR_NAME", "Some Body"),
        ("SSH_KEY_FILE", "/keys/mine"),
        ("PWD", "/tmp/0a1b2c3d4e5f60718293/code"),
    ],
)
def test_an_ordinary_value_stays_in_an_answer(name, value):
    assert redactor({name: value})(value) == value


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        (
            "auditor",
            'echo "{\\"findings\\": [{\\"id\\": \\"1\\", \\"title\\": \\"$X_KEY\\"}]}" > "$2"',
        ),
        ("auditor", 'echo "$X_KEY" | tee "$2"; exit 1'),
        ("scanner", 'echo "error: $X_KEY" >&2; exit 1'),
        ("command", 'read line; echo "$X_KEY" >&2; echo "{\\"id\\": 1, \\"text\\": \\"$X_KEY\\"}"'),
    ],
)
def test_no_secret_reaches_an_output_a_message_or_the_journal(kind, script, monkeypatch):
    monkeypatch.setenv("X_KEY", "Made-Up-Value")
    done = run(*invocation(kind, script))
    everything = done.stdout + done.stderr + str(snapshot("."))
    assert "[key]" in everything
    assert "Made-Up-Value" not in everything


def test_code_in_dvcs_cache_is_copied_and_no_code_at_all_is_an_error():
    what = invocation("auditor", f"test -s A.sol && echo '{NOTHING}' > \"$2\"")
    cached = Path(write(f"cache/files/md5/ab/{'c' * 30}", "contract")).absolute()
    Path("code/A.sol").unlink()
    Path("code/A.sol").symlink_to(cached)
    assert run(*what).pick("answered") == [1]
    Path("code/A.sol").unlink()
    Path("code/A.sol").symlink_to(Path(write("elsewhere.sol", "other")).absolute())
    assert "there is no file to give to the tool" in run(*what).error(3)
