"""A judge is the same judge whether or not it was needed."""

import json
from pathlib import Path

import pytest

from tests.support.cli import run, secgauge
from tests.support.contests import audit, by_title, contest
from tests.support.files import jsonl
from tests.support.prevention import SAFE, measure
from tests.support.server import chat

NAMES = "mnopqrstuvwx"
FREE = {"judge__price__input": 0, "judge__price__output": 0}


def findings(found):
    return "findings:" + jsonl(f"found-{found}.jsonl", [audit(name, found) for name in NAMES])


def audited(server, out, found, answers_as="judge-2031", **settings):
    def reply(call):
        vote = by_title(call)
        vote.body["model"] = answers_as
        return vote

    server.reply = reply
    data = jsonl("c.jsonl", [contest(name, "a") for name in NAMES])
    settings = {"judge": "openai:judge", "judge__base_url": server.url} | settings
    done = run("contest", data, findings(found), out=out, **settings)
    assert done.code == 0, done.stderr
    return done


def diff(base, head):
    (found,) = json.loads(secgauge("diff", base, head, "--json").stdout)
    return found["verdict"], "judge" in found["why"]


@pytest.mark.parametrize("price", [{}, FREE])
def test_an_auditor_that_falls_silent_is_worse(server, price):
    audited(server, "loud", "a", **price), audited(server, "silent", "", **price)
    assert diff("loud", "silent") == ("worse", False)
    assert diff("silent", "loud") == ("better", False)


@pytest.mark.parametrize("price", [{}, FREE])
def test_another_model_behind_the_same_settings_is_another_judge(server, price):
    audited(server, "old", "a", **price), audited(server, "new", "b", "judge-2032", **price)
    assert diff("old", "new") == ("incomparable", True)


def test_other_settings_are_another_judge_even_if_it_was_not_needed(server):
    audited(server, "loud", "a"), audited(server, "silent", "", judge="openai:other")
    assert diff("loud", "silent") == ("incomparable", True)


def test_a_silent_auditor_is_ranked_under_the_same_judge(server):
    audited(server, "out", "a", flags=["--baseline", findings("")])
    rows = json.loads(Path("out/board.json").read_text())["table"]["rows"]
    assert [row[:2] for row in rows[:2]] == [["1", "findings"], ["2", "baseline"]]


def test_a_model_that_writes_nothing_keeps_its_judge(server):
    server.reply = lambda call: chat('{"reason": "", "action": "safe"}')
    judge = {"judge": "openai:judge", "judge__base_url": server.url}
    for out, answer in (("code", SAFE), ("empty", " ")):
        assert measure(None, 1, f"mock:{answer}", out=out, **judge).code == 0
    assert server.calls
    assert diff("code", "empty") == ("unclear", False)
