"""Nothing is paid for twice, and no answer is given to another question."""

import os
import signal
import subprocess
import threading
from contextlib import chdir
from pathlib import Path

import pytest

from secgauge.runner.journal import Export, adopt, encode, read_export
from tests.support.cli import arguments, ask, run
from tests.support.contests import repository
from tests.support.files import advisories, advisory, jsonl, snapshot, write
from tests.support.server import Server, right


def journal_files():
    return sorted(Path(".secgauge").rglob("*.jsonl"))


def start(server, data, out="out", **settings):
    words = arguments("advisory", data, "openai:m", base_url=server.url, **settings)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(["secgauge", "run", *words, "--out", out], text=True, **quiet)


def test_a_rerun_asks_nothing_and_writes_the_same_bytes(server):
    data = advisories(12)
    ask(server, data, price__input=2, price__output=10)
    first = snapshot("out")
    assert len(server.take()) == 12
    assert ask(server, data, price__input=2, price__output=10).pick("cost_usd") == [0.0036]
    assert (server.calls, snapshot("out")) == ([], first)


@pytest.mark.parametrize(
    "change",
    [
        {"system": "openai:other"},
        {"prompt": "prompt.txt"},
        {"temperature": 0},
        {"top_p": 0.5},
        {"max_tokens": 50},
        {"seed": 1},
        {"extra__reasoning_effort": "low"},
        {"revision": "2"},
        {"structured": "false"},
        {"classes": "low,critical", "words__moderate": "low"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_whatever_can_change_an_answer_asks_again(server, change):
    write("prompt.txt", "Triage: {{ description }}")
    signature = ask(server, advisories(3)).metrics["signature"]
    assert ask(server, advisories(3), **change).metrics["signature"] != signature
    assert len(server.calls) == 6


def test_another_server_with_the_same_model_name_is_asked(server):
    ask(server, advisories(3))
    with Server() as other:
        ask(other, advisories(3))
        assert len(other.calls) == 3


def test_keys_limits_prices_and_ids_ask_nothing(server, monkeypatch):
    ask(server, advisories(3), max_tokens=9)
    server.take()
    monkeypatch.setenv("OTHER_KEY", "another-key-entirely")
    renamed = jsonl("r.jsonl", [advisory(n, id=f"new-{n}") for n in range(3)])
    operational = {
        "concurrency": 2,
        "timeout": 9,
        "retries": 1,
        "requests_per_minute": 1,
        "budget_usd": 0,
    }
    done = ask(
        server,
        renamed,
        max_tokens=9,
        api_key_env="OTHER_KEY",
        price="{input: 1, output: 1}",
        **operational,
    )
    assert (done.pick("answered"), server.calls) == ([3], [])


def test_another_subset_of_the_same_size_is_asked(server):
    ask(server, advisories(3))
    server.take()
    ask(server, jsonl("d.jsonl", map(advisory, (1, 2, 7))))
    assert [call.case for call in server.calls] == [7]


def test_cases_with_the_same_text_cost_one_call(server):
    data = jsonl("d.jsonl", [advisory(0, id=name) for name in "abc"])
    done = ask(server, data, price__input=1, price__output=0)
    assert (done.pick("answered", "cost_usd"), len(server.calls)) == ([3, 0.0001], 1)


def test_a_larger_limit_keeps_the_sample(server):
    data = advisories(30)
    assert ask(server, data, limit=5).pick("cases", "marks", "ranked") == [5, "partial", True]
    assert sorted(call.case for call in server.calls) != list(range(5))
    ask(server, data, limit=8)
    assert len(server.calls) == 8
    assert ask(server, data, limit=30).pick("marks") == [None]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("answered", [0, 17])
def test_a_killed_run_resumes_with_what_was_missing_or_in_flight(server, how, answered):
    stuck, release = threading.Semaphore(0), threading.Event()

    def reply(call):
        if call.number >= answered:
            stuck.release()
            release.wait(60)
        return right(call)

    server.reply, data = reply, advisories(40)
    process = start(server, data, concurrency=4)
    for _ in range(4):
        assert stuck.acquire(timeout=60)
    os.kill(process.pid, how)
    message = process.communicate(timeout=60)[1]
    release.set()
    assert not Path("out").exists()
    if how == signal.SIGINT:
        assert (process.returncode, "Traceback" in message) == (3, False)
    kept = {call.case for call in server.take()[:answered]}
    done = ask(server, data, price__input=1, price__output=0)
    assert sorted(call.case for call in server.calls) == sorted(set(range(40)) - kept)
    assert done.pick("answered", "triage_cost", "cost_usd") == [40, 0, 0.004]


@pytest.mark.parametrize("lost", [1, 2, 30])
def test_a_torn_line_costs_one_answer(server, lost):
    data = advisories(5)
    metrics = ask(server, data).metrics
    (file,) = journal_files()
    file.write_bytes(file.read_bytes()[:-lost])
    server.take()
    for calls in (1, 0):
        assert ask(server, data).metrics == metrics
        assert len(server.take()) == calls


def finish(*processes):
    messages = [process.communicate(timeout=120)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), messages


def test_two_runs_at_once_buy_each_answer_once(server):
    both = threading.Barrier(2)

    def once_both_are_running(call):
        if call.number < 2:
            both.wait(60)
        return right(call)

    server.reply = once_both_are_running
    first = jsonl("first.jsonl", map(advisory, range(20)))
    second = jsonl("second.jsonl", map(advisory, range(5, 25)))
    finish(start(server, first, "one", concurrency=1), start(server, second, "two", concurrency=1))
    assert sorted(call.case for call in server.take()) == list(range(25))
    for data, out in ((first, "one"), (second, "two")):
        assert ask(server, data).code == 0
        assert Path("out/responses.jsonl").read_bytes() == Path(out, "responses.jsonl").read_bytes()
    assert not server.calls


def test_a_claim_ends_with_its_process(server):
    arrived, release = threading.Semaphore(0), threading.Event()

    def first_hangs(call):
        arrived.release()
        if call.number == 0:
            release.wait(60)
        return right(call)

    server.reply = first_hangs
    holder = start(server, advisories(1, "one.jsonl"), "one")
    assert arrived.acquire(timeout=60)
    waiter = start(server, advisories(2, "two.jsonl"), "two")
    # It gets on with the other case while it waits.
    assert arrived.acquire(timeout=60)
    assert [call.case for call in server.calls] == [0, 1]
    holder.kill()
    holder.communicate()
    finish(waiter)
    release.set()
    assert [call.case for call in server.calls] == [0, 1, 0]


def test_subfolders_and_worktrees_share_the_journal(server, tmp_path):
    data = Path(advisories(3)).absolute()
    repository("main", {"sub/file": "text"})
    subprocess.run(["git", "-C", "main", "worktree", "add", "--quiet", "../linked"], check=True)
    for folder in ("linked/sub", "linked", "main/sub", "main"):
        with chdir(folder):
            assert ask(server, data).pick("answered") == [3]
    assert len(server.calls) == 3
    assert list(tmp_path.rglob(".secgauge")) == [tmp_path / "main/.secgauge"]


@pytest.mark.parametrize("folder", [".", "sub", "other"])
def test_a_journal_in_a_subfolder_is_still_used(server, folder):
    data = Path(advisories(3)).absolute()
    for name in ("sub", "other"):
        Path(name).mkdir()
    with chdir("sub"):
        ask(server, data)
    subprocess.run(["git", "init", "--quiet"], check=True)
    with chdir(folder):
        assert (ask(server, data).pick("answered"), len(server.calls)) == ([3], 3)


def test_an_unusable_version_never_hides_a_good_one(server):
    data = advisories(1)
    metrics = ask(server, data).metrics
    good = read_export(Path("out/responses.jsonl"))
    bad = {key: encode(key, 1, {"choices": []}) for key in good.lines}
    adopt(Path(".secgauge/journal"), Export(good.identity, bad))
    assert (ask(server, data).metrics, len(server.calls)) == (metrics, 1)


def test_the_journal_stays_out_of_git(server):
    subprocess.run(["git", "init", "--quiet"], check=True)
    ask(server, advisories(1))
    assert journal_files()
    assert b".secgauge" not in subprocess.check_output(["git", "status", "--porcelain"])


def test_a_recording_replays_and_names_what_it_lacks(server):
    live = ask(server, advisories(4), out="live", temperature=0).metrics
    server.take()
    system = "recorded:live/responses.jsonl"
    assert run("advisory", advisories(4), system).metrics == live | {"marks": "recorded"}

    changed = jsonl("d.jsonl", [*map(advisory, range(3)), advisory(3, description="New.")])
    done = run("advisory", changed, system, recorded_with="make record")
    keys = ("answered", "unrecorded", "triage_cost", "triage_cost_min", "triage_cost_max")
    assert done.pick(*keys) == [3, 1, None, 0, 9 / 4]
    assert done.pick("under_triage_rate_max", "missed_criticals", "ranked") == [0.25, 0, False]
    assert "make record" in done.stdout
    assert not server.calls


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "line 1"),
        ('{"format": 2, "system": {"kind": "openai"}}', "upgrade secgauge"),
        ('{"format": 1, "system": {"kind": "os"}}', "line 1"),
        ('{"format": 1, "system": {"kind": "openai"}}\n{"key": "', "line 2"),
    ],
)
def test_a_damaged_recording_is_refused(content, words):
    assert words in run("advisory", advisories(1), "recorded:" + write("r.jsonl", content)).error()
