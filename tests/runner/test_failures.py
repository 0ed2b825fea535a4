"""A failure is never a result, and what the model itself did always is."""

import asyncio
import json
import random
import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import pytest

from secgauge.runner.caller import Caller
from tests.support.cli import ask, run
from tests.support.files import advisories, snapshot
from tests.support.server import Reply, chat, error, right, triage

PRICED = {"price__input": 0, "price__output": 1000, "max_tokens": 20}


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits that were asked for, none of which is waited."""
    asked = []

    async def pause(self, seconds):
        asked.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(Caller, "_pause", pause)
    return asked


def test_one_call_in_ten_failing_changes_no_score(server, tmp_path, monkeypatch):
    def sometimes_wrong(call):
        return chat(triage(call, severity="low")) if call.case % 3 else right(call)

    server.reply, data = sometimes_wrong, tmp_path / advisories(200)
    clean = ask(server, data).metrics
    server.take()
    monkeypatch.chdir(tmp_path / "out")
    rng = random.Random(0)
    faults = [rng.choices([429, 500, None], [5, 5, 90])[0] for _ in range(400)]
    server.reply = lambda c: error(faults[c.number]) if faults[c.number] else sometimes_wrong(c)
    assert ask(server, data).metrics == clean
    assert len(server.calls) > 210


@pytest.mark.parametrize(
    "fault",
    [
        error(408),
        error(529),
        error(400, "Overloaded"),
        error(400, x_should_retry="true"),
        error(200, "upstream went away"),
        Reply(b"<html>Bad gateway</html>"),
        Reply({"choices": []}),
        chat("half", "error"),
        None,
    ],
)
def test_passing_faults_of_any_shape_are_retried(server, fault):
    server.reply = lambda call: right(call) if call.number else fault
    assert ask(server, advisories(1)).pick("answered", "triage_cost") == [1, 0]
    assert len(server.calls) == 2


def test_waits_follow_the_server_or_else_double(server, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=100))
    faults = [
        error(500),
        error(500),
        error(429, retry_after="7"),
        error(429, retry_after_ms="1500", retry_after="2"),
        error(503, retry_after=date),
    ]
    server.reply = lambda call: faults[call.number] if call.number < 5 else right(call)
    assert ask(server, advisories(1)).code == 0
    assert pauses[:2] == pytest.approx([0.25, 0.5], rel=0.26)
    assert pauses[2:4] == [7, 1.5]
    assert 40 < pauses[4] <= 100


def test_a_wait_of_hours_stops_the_run(server):
    server.reply = lambda call: error(429, retry_after="7200")
    assert "9 of 9 are open" in ask(server, advisories(9), concurrency=1).error(3)
    assert len(server.calls) == 1


def test_failed_cases_stay_open_and_only_they_are_asked_again(server):
    server.reply = lambda call: error(500) if call.case in (2, 5) else right(call)
    message = ask(server, advisories(10), retries=2).error(3)
    assert "2 of 10 are open" in message
    assert "the same command resumes" in message
    assert (len(server.take()), snapshot("out")) == (8 + 2 * 3, {})
    server.reply = right
    assert ask(server, advisories(10)).pick("answered") == [10]
    assert sorted(call.case for call in server.calls) == [2, 5]


def test_a_dead_server_is_not_tried_for_every_case(pauses):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        done = run("advisory", advisories(500), "openai:m", base_url=url, concurrency=2)
    assert f"{url} did not answer" in done.error(3)
    assert len(pauses) < 50


def test_a_slow_answer_times_out(server):
    release = threading.Event()
    server.reply = lambda call: release.wait(60) and None
    assert "`timeout` of 0.05 s" in ask(server, advisories(1), timeout=0.05, retries=0).error(3)
    release.set()


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        (error(401, "Incorrect API key"), 2, "check the key in OPENAI_API_KEY"),
        (error(404, code="model_not_found"), 2, "check `model`"),
        (error(400, "Unsupported parameter: top_p"), 2, "Unsupported parameter: top_p"),
        (error(400, "response_format is unknown"), 2, "set `structured` to false"),
        (error(307, location="/elsewhere"), 2, "307"),
        (error(429, code="insufficient_quota"), 3, "no credit"),
        (error(400, "Your credit balance is too low"), 3, "no credit"),
        (error(402), 3, "no credit"),
    ],
)
def test_a_fatal_fault_stops_at_once_with_its_cause(server, fault, code, words):
    server.reply = lambda call: fault
    assert words in ask(server, advisories(50), concurrency=2).error(code)
    assert len(server.calls) <= 2


@pytest.mark.parametrize(
    ("reply", "status", "ranked"),
    [
        (chat(None, "length"), "truncated", False),
        (chat('{"severity": "critical"}', "length"), "truncated", False),
        (error(400, code="context_length_exceeded"), "too_long", False),
        (chat(None, refusal="No."), "refused", True),
        (chat("", "content_filter"), "refused", True),
        (error(400, code="cyber_policy"), "refused", True),
        (chat("Critical, I think."), "unparsable", True),
        (chat('{"severity": "critical or high"}'), "unparsable", True),
        (chat('{"severity": "low"} or {"severity": "critical"}'), "unparsable", True),
        (chat('<think>{"severity": "critical"}'), "unparsable", True),
        (chat('\ud800{"severity": "\\ud800"}' + '{"a":' * 5000), "unparsable", True),
    ],
)
def test_what_the_model_did_is_a_result_with_bounds_and_is_asked_once(
    server, reply, status, ranked
):
    server.reply = lambda call: reply if call.case == 3 else right(call)
    for _ in range(2):
        done = ask(server, advisories(4))
        assert done.pick("answered", status, "ranked", "missed_criticals") == [3, 1, ranked, 1]
        assert done.pick("triage_cost", "triage_cost_min", "severity_accuracy_max") == [9 / 4, 0, 1]
    assert f"1 {status}" in done.stdout
    assert len(server.calls) == 4


@pytest.mark.parametrize(
    "wrap",
    [
        '<think>{"severity": "high"}</think>%s',
        'first {"severity": "high"}</think>\n%s',
        "Here {it} is:\n```json\n%s\n```",
    ],
)
def test_the_answer_is_found_beside_prose_and_reasoning(server, wrap):
    server.reply = lambda call: chat(wrap % triage(call))
    done = ask(server, advisories(1))
    assert done.pick("severity_accuracy") == [1]
    assert ("high" in (done.table("predictions")["reasoning"][0] or "")) == ("think" in wrap)


def test_concurrency_is_reached_and_never_passed(server):
    three = threading.Barrier(3)
    server.reply = lambda call: (three.wait(30), right(call))[1]
    assert ask(server, advisories(12), concurrency=3).code == 0
    assert server.peak == 3


def test_the_rate_limit_spaces_the_calls(server, pauses):
    ask(server, advisories(4), requests_per_minute=0.06)
    assert pauses == pytest.approx([0, 1000, 2000, 3000], abs=100)


def test_the_budget_counts_calls_in_flight_and_the_run_resumes(server):
    # A call costs $0.01 and could cost $0.02.
    data = advisories(10)
    assert "budget_usd" in ask(server, data, budget_usd=0.065, concurrency=10, **PRICED).error(3)
    assert (len(server.calls), server.peak <= 3) == (5, True)
    assert ask(server, data, budget_usd=0.065, **PRICED).pick("cost_usd") == [0.1]
    assert len(server.calls) == 10


def test_a_budget_that_cannot_be_kept_is_refused(server):
    assert "needs `price`" in ask(server, advisories(1), budget_usd=1).error()


def test_an_unknown_cost_is_null(server):
    done = ask(server, advisories(2))
    assert done.pick("cost_usd") == [None]
    assert done.table("predictions").select("input_tokens", "output_tokens", "cost_usd").row(0) == (
        100,
        10,
        None,
    )
    server.reply = lambda call: Reply(right(call).body | {"usage": None})
    assert ask(server, advisories(2), **PRICED).pick("cost_usd") == [None]


def test_a_timed_out_call_is_retried_once_and_counts_as_spent(server):
    release = threading.Event()
    server.reply = lambda call: release.wait(60) and None
    twice = ask(server, advisories(1), timeout=0.05, **PRICED)
    once = ask(server, advisories(1), timeout=0.05, budget_usd=0.03, **PRICED)
    release.set()
    assert "spend up to $0.0400 for 2 unanswered" in twice.stderr
    assert "$0.0200 of $0.03 is spent" in once.stderr


def test_the_budget_allows_for_reasoning_beyond_max_tokens(server):
    # A call costs $0.10, though `max_tokens` promises $0.02.
    usage = {"prompt_tokens": 50, "completion_tokens": 10, "total_tokens": 150}
    server.reply = lambda call: Reply(right(call).body | {"usage": usage})
    assert "budget_usd" in ask(server, advisories(10), budget_usd=0.35, **PRICED).error(3)
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    "fault",
    [
        {"declined": "too_long", "status": 500, "body": "The context size was exceeded"},
        chat('{"severity": "lo', None).body,
    ],
)
def test_a_fault_that_was_stored_as_a_result_is_asked_again(server, fault):
    ask(server, advisories(3))
    for path in [Path("out/responses.jsonl"), *Path(".secgauge/journal").rglob("*.jsonl")]:
        *lines, last = path.read_text().splitlines()
        last = json.dumps(json.loads(last) | {"response": fault}, separators=(",", ":"))
        path.write_text("\n".join([*lines, last, ""]))
    replayed = run("advisory", advisories(3), "recorded:out/responses.jsonl", out="replayed")
    assert replayed.pick("answered", "unrecorded") == [2, 1]
    for _ in range(2):
        assert ask(server, advisories(3)).pick("answered") == [3]
        assert len(server.calls) == 4
