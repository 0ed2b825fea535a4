"""A batch costs half, shares its journal keys with ordinary calls, and is submitted once."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from secgauge.providers.connection import Connection
from secgauge.runner import batcher
from secgauge.runner.journal import Journal
from secgauge.runner.submissions import Submissions
from tests.support import prevention
from tests.support.cli import arguments, ask, run, secgauge
from tests.support.contests import audit, by_title, contest
from tests.support.files import ROOT, advisories, jsonl
from tests.support.server import Reply, chat, error
from tests.support.vendors import Vendor, as_chat, right

PRICED = {"price__input": 0, "price__output": 1000, "max_tokens": 20}
both_vendors = pytest.mark.parametrize("system", ["openai:m", "anthropic:m"])


@pytest.fixture(autouse=True)
def vendor(server, monkeypatch):
    monkeypatch.setattr(batcher, "_FIRST_PAUSE", 0.001)
    monkeypatch.setattr(batcher, "_SECONDS_TO_APPEAR", 0.0)
    server.reply = Vendor()
    return server.reply


def sizes(vendor):
    return list(map(len, vendor.submitted))


def is_submission(call):
    return call.path.endswith("/batches") and call.body


@pytest.mark.parametrize(
    ("system", "api"), [("openai:m", {}), ("openai:m", {"api": "responses"}), ("anthropic:m", {})]
)
def test_a_batch_costs_half_and_shares_its_keys_with_ordinary_calls(server, vendor, system, api):
    live = ask(server, advisories(4), system, **api, **PRICED).metrics
    mixed = ask(server, advisories(10), system, batch=True, **api, **PRICED).metrics
    assert (len(vendor.live), sizes(vendor)) == (4, [6])
    assert [live["cost_usd"], mixed["cost_usd"], mixed["triage_cost"]] == [0.04, 0.07, 0]
    server.take()
    assert ask(server, advisories(10), system, **api, **PRICED).metrics == mixed
    assert server.calls == []


def test_the_estimate_is_halved(server):
    def estimate(**more):
        words = arguments("advisory", advisories(10), "openai:m", **PRICED, **more)
        return secgauge("estimate", *words, "--set", f"base_url={server.url}").stdout

    assert (
        "0.2" in estimate() and "0.2" not in estimate(batch=True) and "0.1" in estimate(batch=True)
    )


@both_vendors
def test_a_run_can_leave_and_collect_later_even_without_the_setting(server, vendor, system):
    vendor.ends, data = False, advisories(5)
    for _ in range(2):
        message = ask(server, data, system, batch=True, batch_wait=False).error(3)
        assert "5 of 5 are open: the batch batch_0 is under way" in message
    vendor.ends = True
    assert ask(server, advisories(2), system).pick("answered") == [2]
    server.take()
    assert ask(server, advisories(5), system).pick("answered", "triage_cost") == [5, 0]
    assert (sizes(vendor), vendor.live, server.calls) == ([5], [], [])


@both_vendors
def test_expired_and_failed_requests_stay_open(server, vendor, system):
    special = {0: None, 1: error(500), 2: error(400, "prompt is too long")}
    vendor.model = lambda call: special.get(call.case, right(call))
    assert "2 of 6 are open" in ask(server, advisories(6), system, batch=True).error(3)
    vendor.model = right
    done = ask(server, advisories(6), system, batch=True)
    assert done.table("predictions")["status"].to_list() == ["ok", "ok", "too_long", *["ok"] * 3]
    assert sizes(vendor) == [6, 2]


@both_vendors
def test_a_refused_setting_is_named_and_the_other_answers_are_kept(server, vendor, system):
    vendor.model = lambda call: right(call) if call.case else error(400, "unknown field")
    assert "unknown field" in ask(server, advisories(3), system, batch=True).error()
    vendor.model = right
    assert ask(server, advisories(3), system, batch=True).code == 0
    assert sizes(vendor) == [3, 1]


def test_a_batch_that_fails_as_a_whole_gives_its_reason(server, vendor):
    def failing(call):
        reply = vendor(call)
        if call.path == "/batches/batch_0":
            reply.body |= {"status": "failed", "output_file_id": None}
            reply.body["errors"] = {"data": [{"message": "Enqueued token limit reached"}]}
        return reply

    server.reply = failing
    assert "Enqueued token limit" in ask(server, advisories(3), batch=True).error(3)
    assert ask(server, advisories(3), batch=True).pick("answered") == [3]


class Killed(BaseException):
    pass


@both_vendors
def test_a_kill_at_any_moment_leads_to_no_second_submission(server, system, monkeypatch):
    """The moments are before and after each call, each record and each line of the journal."""
    moments_left = -1

    def moment():
        nonlocal moments_left
        moments_left -= 1
        if moments_left == -1:
            raise Killed

    def writing(write):
        return lambda *given: (moment(), write(*given), moment())

    async def fetching(*given, fetch=Connection.fetch, **named):
        moment()
        result = await fetch(*given, **named)
        moment()
        return result

    monkeypatch.setattr(Connection, "fetch", fetching)
    monkeypatch.setattr(Submissions, "save", writing(Submissions.save))
    monkeypatch.setattr(Journal, "append", writing(Journal.append))
    data = advisories(2)
    for number in itertools.count():
        shutil.rmtree(".secgauge", ignore_errors=True)
        server.reply = vendor = Vendor()
        moments_left = number
        try:
            ask(server, data, system, batch=True)
        except Killed:
            assert ask(server, data, system, batch=True).pick("answered") == [2]
            assert (sizes(vendor), vendor.live) == ([2], [])
        else:
            break
    assert number >= 16


@both_vendors
def test_a_real_kill_before_the_confirmation_is_told_from_other_batches(server, vendor, system):
    data = advisories(3)
    words = arguments("advisory", data, system, base_url=server.url, batch=True)

    def kill(call):
        reply = vendor(call)
        if is_submission(call):
            process.kill()
            process.wait()
        return reply

    server.reply = kill
    process = subprocess.Popen(
        [Path(sys.executable).with_name("secgauge"), "run", *words, "--out", "out"]
    )
    assert process.wait(60) == -9
    server.reply, vendor.page_size = vendor, 1
    assert ask(server, data, system, batch=True, temperature=1).code == 0
    vendor.ends = False
    assert "under way" in ask(server, data, system, batch=True, batch_wait=False).error(3)
    vendor.ends = True
    assert ask(server, data, system, batch=True).pick("answered", "triage_cost") == [3, 0]
    assert sizes(vendor) == [3, 3]


@both_vendors
@pytest.mark.parametrize("arrives", [True, False])
def test_a_submission_that_fails_is_looked_for_before_it_is_repeated(
    server, vendor, system, arrives
):
    vendor.model = lambda _: None
    ask(server, advisories(2), system, batch=True).error(3)
    vendor.model, faults = right, [error(502)]

    def flaky(call):
        if not (is_submission(call) and faults):
            return vendor(call)
        if arrives:
            vendor(call)
        return faults.pop()

    server.reply = flaky
    assert ask(server, advisories(2), system, batch=True).pick("answered") == [2]
    assert sizes(vendor) == [2, 2]


@both_vendors
def test_a_batch_that_is_listed_late_is_waited_for(server, vendor, system, monkeypatch):
    monkeypatch.setattr(batcher, "_SECONDS_TO_APPEAR", 600.0)
    hidden = [Reply({"data": []})] * 3

    def slow(call):
        reply = hidden.pop() if "?" in call.path and hidden else vendor(call)
        return None if is_submission(call) else reply

    server.reply = slow
    assert ask(server, advisories(2), system, batch=True).pick("answered") == [2]
    assert (sizes(vendor), hidden) == ([2], [])


def test_a_lost_batch_or_a_damaged_record_is_not_bought_again_unasked(server, vendor):
    data = advisories(2)
    ask(server, data, batch=True, batch_wait=False).error(3)
    vendor.batches.clear()
    (record,) = Path(".secgauge").rglob("batches/*.json")
    assert f"{record} to submit" in ask(server, data, batch=True).error()
    record.write_text("{")
    assert f"{record} is not the record" in ask(server, data, batch=True).error()
    assert sizes(vendor) == []
    record.unlink()
    assert ask(server, data, batch=True).code == 0


@both_vendors
def test_the_budget_counts_what_was_submitted(server, vendor, system):
    """A request can cost a cent, and does cost half of one."""
    settings, data = {"batch": True, "budget_usd": 0.042, **PRICED}, advisories(12)
    vendor.ends = False
    for _ in range(2):
        ask(server, data, system, batch_wait=False, **settings).error(3)
        assert sizes(vendor) == [4]
    vendor.ends = True
    message = ask(server, data, system, **settings).error(3)
    assert "5 of 12 are open: another call could pass `budget_usd`" in message
    assert sizes(vendor) == [4, 2, 1]
    assert ask(server, data, system, **settings).pick("cost_usd") == [0.06]


def test_too_many_requests_make_several_batches(server, vendor, monkeypatch):
    monkeypatch.setattr(batcher, "_MOST_REQUESTS", 4)
    assert ask(server, advisories(5), batch=True, repeats=2).pick("triage_cost") == [0]
    assert sizes(vendor) == [4, 4, 2]


def test_later_turns_are_further_batches(server, vendor):
    def model(call):
        if "tools" in call.body and not prevention.results(call):
            return prevention.calling(("scan", {"filename": "a.py", "code": "x = 1"}))
        return chat(prevention.SAFE)

    vendor.model = model
    settings = {"tiers": "skill,tool", "tool": "detect-secrets"}
    batched = prevention.measure(server, 4, batch=True, **settings).metrics
    # One request with tools goes first. Then come the other first turns, and the second turns.
    assert (sizes(vendor), vendor.live) == ([1, 12, 3], [])
    shutil.rmtree(".secgauge")
    assert prevention.measure(server, 4, **settings).metrics == batched
    assert len(vendor.live) == 16


def test_all_the_questions_on_a_method_share_one_batch(server, vendor):
    def model(call):
        reply = chat("Yes")
        top = [{"token": "Yes", "logprob": -0.5}, {"token": "No", "logprob": -1.0}]
        reply.body["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return reply

    vendor.model = model
    data = ROOT / "data/raw/pairs/bug.jsonl"
    batched = run("pairs", data, "openai:m", base_url=server.url, batch=True)
    probe, questions = sizes(vendor)
    assert probe == 1 and questions > batched.table("predictions").height
    assert (
        len({as_chat(it).prompt for it in vendor.batches["batch_1"]["calls"].values()}) == questions
    )


def test_later_votes_are_further_batches_and_a_majority_ends_them(server, vendor):
    vendor.model = by_title
    data = jsonl("c.jsonl", [contest("m", "a")])
    system = "findings:" + jsonl("found.jsonl", [audit("m", "a")])
    judge = {"judge": "openai:j", "judge__base_url": server.url}
    batched = run("contest", data, system, judge__batch=True, **judge).metrics
    assert (sizes(vendor), vendor.live) == ([1, 1], [])
    shutil.rmtree(".secgauge")
    assert run("contest", data, system, **judge).metrics == batched
    assert len(vendor.live) == 2
