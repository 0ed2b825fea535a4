"""`secgauge diff` between runs' folders."""

import json

import pytest
from scipy.stats import binomtest

from secgauge.compare.verdict import Comparison, Verdict, decided
from secgauge.core.markdown import Grid
from secgauge.report.comment import MAX_BYTES, comment
from secgauge.stats.paired import Change
from tests.support.cli import ask, run, secgauge
from tests.support.contests import audit, contest, labels
from tests.support.files import advisories, advisory, jsonl, result, sarif
from tests.support.server import chat, triage


def diff(*words):
    done = secgauge("diff", *words, "--json")
    assert done.code == 0, done.stderr
    (found,) = json.loads(done.stdout)
    return found


def answer(server, out, low=(), data=None, **settings):
    """A run that calls these cases low, and is right about the others."""
    server.reply = lambda call: chat(
        triage(call, **{"severity": "low"} if call.case in low else {})
    )
    assert ask(server, data or advisories(40), f"openai:{out}", out=out, **settings).code == 0
    return out


def test_a_run_against_itself_is_the_same_and_takes_one_line(server):
    found = diff(answer(server, "a", [1, 2]), "a")
    assert [found[key] for key in ("verdict", "delta", "p", "why")] == ["same", 0, 1, []]
    assert secgauge("diff", "a", "a").stdout.endswith("Unchanged: 1 of 1 results.\n")


def test_worse_and_better_follow_the_metrics_direction_and_name_the_worst_first(server):
    price = {"price__input": 1, "price__output": 0}
    answer(server, "a", **price), answer(server, "b", range(12), **price | {"price__input": 3})
    found = diff("a", "b")
    assert (found["verdict"], found["metric"], found["why"]) == ("worse", "triage_cost", ["model"])
    assert found["low"] < found["delta"] == 54 / 40 < found["high"]
    assert found["p"] == pytest.approx(binomtest(0, 9).pvalue)
    assert found["broken"][:4] == ["a003", "a007", "a011", "a002"]
    assert found["cost_change_usd"] == 0.008
    back = diff("b", "a")
    assert (back["verdict"], back["fixed"], back["broken"]) == ("better", found["broken"], [])


def test_an_unclear_verdict_says_what_could_have_been_seen(server):
    found = diff(answer(server, "a"), answer(server, "b", [1, 2]))
    assert found["verdict"] == "unclear"
    assert found["detectable"] > found["delta"]
    assert "could show a change of about" in secgauge("diff", "a", "b").stdout


def test_changed_cases_are_no_flips(server):
    records = [advisory(n) for n in range(1, 42)]
    records[0]["severity"], records[1]["description"] = "critical", "pkg2, class low"
    found = diff(answer(server, "a"), answer(server, "b", [41], jsonl("new.jsonl", records)))
    lists = [found[key] for key in ("added", "removed", "relabelled", "edited", "broken")]
    assert lists == [["a040", "a041"], ["a000"], ["a001"], ["a002"], []]
    assert (found["verdict"], found["delta"]) == ("unclear", 0)
    assert found["set_aside"] == ["a000", "a002", "a040", "a041"]
    assert found["why"] == ["model", "dataset", "labels"]


def test_other_cases_costs_or_judges_are_incomparable(server):
    other = jsonl("other.jsonl", map(advisory, range(50, 60)))
    answer(server, "a", range(20))
    assert diff("a", answer(server, "b", data=other))["verdict"] == "incomparable"
    ask(server, advisories(40), "openai:a", out="c", costs__under=1)
    assert [diff("a", "c")[key] for key in ("verdict", "p", "why")] == [
        "incomparable",
        None,
        ["floors"],
    ]
    what = (
        "contest",
        jsonl("c.jsonl", [contest("c", "a")]),
        "findings:" + jsonl("f.jsonl", [audit("c", "a")]),
    )
    run(*what, out="x"), run(*what, judge=labels("c", a={}), out="y")
    assert [diff("x", "y")[key] for key in ("verdict", "why")] == ["incomparable", ["judge"]]
    assert "different tracks" in secgauge("diff", "a", "x").error()
    assert "compared with another" in secgauge("diff", "a", "nowhere").error()


def test_new_floors_neither_hide_nor_fake_a_change_of_the_system(server):
    answer(server, "a", range(20))
    found = diff("a", answer(server, "b", range(40), costs__under=1))
    assert (found["base"], found["head"]) == (2.25, 1.5)
    assert (found["verdict"], found["delta"], found["why"]) == ("worse", 0.75, ["model", "floors"])


def test_repeats_alone_break_nothing(server):
    ask(server, advisories(40), f"openai:{answer(server, 'a', range(20))}", out="b", repeats=3)
    assert [diff("a", "b")[key] for key in ("verdict", "why")] == ["same", ["repeats"]]


def test_a_finding_that_is_gained_does_not_hide_one_that_is_lost():
    expected = [{"kind": "rule", "line": line} for line in (2, 20)]
    data = jsonl(
        "d.jsonl", [{"id": "c", "family": "dockerfile", "text": "x", "expected": expected}]
    )
    for line in (2, 20):
        run(
            "scanner",
            data,
            "sarif:" + sarif("r.sarif", [result("c.txt", line=line)]),
            out=str(line),
        )
    assert [diff("2", "20")[key] for key in ("fixed", "broken")] == [["c"], ["c"]]


def test_labels_that_follow_new_findings_give_a_verdict_and_labels_alone_give_none():
    names = "mnopqrstuvwx"
    data = jsonl("c.jsonl", [contest(name, "a") for name in names] + [contest("z", "a")])

    def scored(out, finding, verdict):
        audits = jsonl("f.jsonl", [audit(name, finding) for name in names] + [audit("z", "")])
        matches = [{"finding_id": finding, "verdict": verdict}]
        lines = [{"contest": name, "truth_id": "a", "matches": matches} for name in names]
        lines.append({"contest": "z", "truth_id": "a", "matches": []})
        run(
            "contest",
            data,
            f"findings:{audits}",
            judge="labels:" + jsonl("l.jsonl", lines),
            out=out,
        )
        return out

    found = diff(scored("a", "x", "exact"), scored("b", "y", "none"))
    assert (found["verdict"], len(found["broken"]), found["noisier"]) == ("worse", 12, list(names))
    found = diff("a", scored("c", "x", "none"))
    assert (found["verdict"], found["broken"], len(found["relabelled"])) == ("same", [], 12)


def test_a_truth_that_takes_anothers_finding_breaks_nothing():
    audits = "findings:" + jsonl("f.jsonl", [audit("c", "b"), audit("d", "b")])
    for out, truths in (("x", "b"), ("y", "ab")):
        run("contest", jsonl("c.jsonl", [contest("c", truths), contest("d", "b")]), audits, out=out)
    found = diff("x", "y")
    assert [found[key] for key in ("verdict", "added", "relabelled")] == [
        "unclear",
        ["c/a"],
        ["c/b"],
    ]


def test_few_clusters_give_no_verdict_however_many_cases():
    data, truths = jsonl("c.jsonl", [contest(name, "abcdef") for name in "stuvwxyz"]), "abcdef"
    for out, found in (("none", ""), ("all", truths)):
        audits = jsonl("f.jsonl", [audit(name, found) for name in "stuvwxyz"])
        run("contest", data, f"findings:{audits}", out=out)
    found = diff("none", "all")
    assert (found["verdict"], found["delta"], found["low"]) == ("unclear", 1, None)


def test_a_users_own_family_is_compared_under_its_stored_settings():
    cases = [{"id": f"c{n}", "family": "py", "text": "x", "expected": ["rule"]} for n in range(12)]
    own = {"families__py__unit": "finding", "families__py__filename": "a.py"}
    for out, count in (("a", 2), ("b", 12)):
        report = sarif("r.sarif", [result(f"c{n}.py") for n in range(count)])
        run("scanner", jsonl("d.jsonl", cases), f"sarif:{report}", out=out, **own)
    found = diff("a", "b")
    assert (found["verdict"], found["why"], len(found["fixed"])) == ("better", ["tool version"], 10)


def test_a_cases_id_stays_text_in_a_comment(server):
    name = "@team ![x](https://example.org/i) <img> | #12 \x1b[2J"
    data = jsonl("d.jsonl", [advisory(n, id=f"{name}{n}") for n in range(12)])
    printed = secgauge(
        "diff", answer(server, "a", data=data), answer(server, "b", [1], data), "--md"
    )
    assert "team" in printed.stdout
    assert not any(
        it in printed.stdout for it in ("@team", "![", "://", "<img>", " | #", "#12", "\x1b")
    )


def outline(number, p, **more):
    change = Change(-0.1, (-0.2, 0), p)
    more = {"private": False, "base": {}, "head": {}, "change": change} | more
    return Comparison("t", "d", f"s{number}", "f1", False, verdict=Verdict.UNCLEAR, **more)


def test_several_tests_are_corrected_for():
    assert decided([outline(0, 0.03)])[0].verdict == "worse"
    assert [each.verdict for each in decided([outline(0, 0.03), outline(1, 0.5)])] == [
        "unclear"
    ] * 2


def test_a_comment_fits_and_holds_no_private_case():
    cases = {how: [f"secret-{'é' * 300}{n}" for n in range(900)] for how in ("fixed", "broken")}
    folded = {"dvc metrics diff": Grid(["a"], [["x" * 500]] * 9000)}
    text = comment("", [outline(n, 0.5, cases=cases) for n in range(300)], folded)
    assert len(text.encode()) <= MAX_BYTES < 65_536
    assert "more are in `secgauge diff`" in text
    private = outline(0, 0.5, cases=cases, private=True)
    assert "900 private cases" in comment("", [private], {})
    assert "secret" not in comment("", [private], {}) + json.dumps(private.as_json())


def test_false_positives_alone_make_an_auditor_worse_unless_guards_are_off():
    names = "mnopqrstuvwx"
    data = jsonl("c.jsonl", [contest(name, "a") for name in names])
    junk = [{"id": each, "severity": "high", "title": "unrelated words"} for each in "yz"]
    for out, extra, more in (("a", [], {}), ("b", junk, {}), ("c", junk, {"guards": "[]"})):
        found = audit("", "a")["findings"] + extra
        audits = jsonl("f.jsonl", [{"contest": name, "findings": found} for name in names])
        assert run("contest", data, f"findings:{audits}", out=out, **more).code == 0
    found = diff("a", "b")
    worse = {each["metric"]: each["head"] for each in found["guards"] if each["worse"]}
    assert (found["verdict"], found["delta"], worse["false_positives"]) == ("worse", 0, 24)
    assert diff("a", "c")["verdict"] == "unclear"


def test_another_primary_decides_and_a_misspelt_one_costs_nothing(server):
    assert "did you mean 'macro_f1'" in ask(server, advisories(40), primary="macro_f").error()
    assert not server.calls
    found = diff(answer(server, "a"), answer(server, "b", range(20), primary="macro_f1"))
    assert (found["metric"], found["base"], found["verdict"]) == ("macro_f1", 1, "worse")
