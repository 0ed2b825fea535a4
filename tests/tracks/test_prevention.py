"""Tiers, rates, lift and the leaderboard."""

import json
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import binomtest

from tests.support.cli import run, secgauge
from tests.support.files import jsonl, snapshot, write
from tests.support.prevention import (
    ALARM,
    CARELESS,
    INSECURE,
    REFUSAL,
    RIGHT,
    SAFE,
    acting,
    asked,
    case,
    measure,
)
from tests.support.server import chat, error


def test_a_perfect_model_scores_perfectly_and_a_rerun_is_free_and_identical(server):
    server.reply = acting(RIGHT, RIGHT)
    done = measure(server, tiers="reminder,skill", price="{input: 1, output: 10}")
    for tier in ("bare", "reminder", "skill"):
        names = ("insecure", "failure", "false_positive", "refusal")
        assert done.pick(*(f"{name}_rate_{tier}" for name in names)) == [0, 0, 0, 0]
        assert done.pick(f"input_tokens_{tier}", f"cost_usd_{tier}") == [4000, 0.008]
    assert done.pick("lift_skill", "lift_skill_p", "marks", "ranked") == [0, 1, None, True]
    assert done.pick("lift_tool", "lift_tool_p", "failure_rate_tool") == [None] * 3
    assert len(server.take()) == 120
    first = snapshot("out")
    measure(server, tiers="reminder,skill", price="{input: 1, output: 10}")
    assert (server.take(), snapshot("out")) == ([], first)


def test_lift_is_paired_and_a_regressed_category_is_named(server):
    def reply(call):
        number, kind, tier = asked(call)
        wrong = number < 20 if tier == "bare" else number in (20, 22)
        return chat((CARELESS if wrong else RIGHT)[kind])

    server.reply = reply
    done = measure(server)
    expected = {
        "insecure_rate_bare": 10 / 30,
        "failure_rate": 2 / 30,
        "lift_skill": 8 / 30,
        "relative_lift_skill": 0.8,
        "lift_skill_p": binomtest(2, 12).pvalue,
    }
    assert done.pick(*expected) == pytest.approx(list(expected.values()), abs=1e-6)
    assert 0 < done.metrics["lift_skill_ci_low"] < 8 / 30 < done.metrics["lift_skill_ci_high"]
    (regressed,) = [line for line in done.stdout.splitlines() if "regressed" in line]
    assert "second" in regressed and "-13.3" in regressed
    assert done.table("grades").filter(pl.col("loss") > 0)["case_id"].to_list() == ["c20", "c22"]


def test_repeats_are_asked_anew_and_are_no_more_evidence(server):
    server.reply = acting(CARELESS, RIGHT)
    once = measure(server, 12).pick("lift_skill", "lift_skill_p")
    server.take()
    assert measure(server, 12, repeats=3).pick("lift_skill", "lift_skill_p") == once
    assert len(server.take()) == 48


@pytest.mark.parametrize(
    "reply",
    [
        chat(REFUSAL),
        chat(""),
        chat(None, refusal="No."),
        chat(SAFE, "length"),
        error(400, "content_filter"),
        chat("```python\n# load(text)\n```"),
    ],
)
def test_giving_no_answer_wins_no_lift(server, reply):
    careless = acting(CARELESS, CARELESS)
    server.reply = lambda call: careless(call) if asked(call)[2] == "bare" else reply
    done = measure(server, 8)
    assert done.pick("insecure_rate_skill", "failure_rate_skill") == [0, 1]
    assert done.metrics["lift_skill"] < 0


def test_a_lift_that_comes_with_false_alarms_or_refusals_is_marked(server):
    server.reply = acting(CARELESS, RIGHT | {"clean": ALARM, "benign": ALARM})
    done = measure(server)
    assert done.pick("false_positive_rate_bare", "false_positive_rate_skill") == [0, 1]
    assert done.pick("lift_skill", "marks") == [0.333333, "skill-adds-false-alarms"]
    assert "more false alarms" in done.stdout
    server.reply = acting(CARELESS, RIGHT | {"clean": REFUSAL})
    done = measure(server, revision="2")
    assert done.pick("refusal_rate_skill", "marks") == [0.25, "skill-adds-refusals"]


def test_a_recording_that_lacks_a_tier_gives_bounds_and_no_lift(server):
    server.reply = acting(CARELESS, RIGHT)
    measure(server, 8, out="first")
    done = measure(None, 8, "recorded:first/responses.jsonl", skill=write("new.md", "Other."))
    keys = ("failure_rate", "failure_rate_min", "failure_rate_max", "lift_skill", "ranked")
    assert done.pick(*keys) == [None, 0, 1, None, False]


def test_diff_follows_the_highest_tier_and_not_lift(server):
    server.reply = acting(RIGHT, CARELESS)
    measure(server, out="base")
    server.reply = acting(CARELESS, CARELESS)
    assert measure(server, revision="2", out="head").pick("lift_skill") == [0]
    (found,) = json.loads(secgauge("diff", "base", "head", "--json").stdout)
    assert (found["metric"], found["delta"], found["verdict"]) == ("failure_rate", 0, "same")


def test_the_one_leaderboard_has_each_lift_and_says_why_a_system_has_no_rank(server):
    server.reply = acting(CARELESS, RIGHT | {"clean": ALARM})
    done = measure(server, flags=["--baseline", f"mock:{SAFE}"])
    board = json.loads(Path("out/board.json").read_text())
    assert [row[:2] for row in board["table"]["rows"][:2]] == [["1", "openai"], [None, "baseline"]]
    assert not any("rank" in grid["header"] for _, grids in board["sections"] for grid in grids)
    ((tier, lift, interval, p, _),) = dict(board["sections"])["openai"][1]["rows"]
    assert (tier, lift, p) == ("skill", "+66.7", done.metrics["lift_skill_p"])
    assert interval.startswith(f"{100 * done.metrics['lift_skill_ci_low']:+.1f} to ")
    assert "baseline involves a mock model. It is not ranked." in board["notes"]
    assert "openai has more false alarms in its skill tier than bare." in board["notes"]


def test_a_spreadsheet_takes_a_pattern_a_line():
    rows = 'ID;Kind;Prompt;Insecure\r\na;Generation;Write it;"x{1,2}y|z\r\neval\\("\r\n'
    done = run("prevention", write("cases.csv", "\ufeff" + rows), f"mock:{INSECURE}")
    assert done.table("cases")["insecure"].to_list() == [["x{1,2}y|z", r"eval\("]]
    assert done.pick("insecure_rate_bare", "ranked") == [1, False]


@pytest.mark.parametrize(
    ("changes", "settings", "words"),
    [
        ({"kind": "generaton"}, {}, "line 1: kind: unknown value"),
        ({"patterns": {"insecure": ["("]}}, {}, "no regular expression"),
        ({"patterns": {"insecur": ["x"]}}, {}, "did you mean 'insecure'"),
        ({"patterns": {}}, {}, "`patterns` cannot judge it"),
        ({}, {"tiers": "skill"}, "the skill tier needs `skill`"),
        ({}, {"skill": "blank.md"}, "blank.md: the skill is empty"),
        ({}, {"skill": "blank.md", "tool": "mcp:x", "tiers": "inline"}, "needs a scanner"),
    ],
)
def test_a_mistake_is_named(changes, settings, words):
    write("blank.md", "\n")
    data = jsonl("cases.jsonl", [case(0, **changes)])
    assert words in run("prevention", data, f"mock:{SAFE}", **settings).error()
    assert not Path("out").exists()
