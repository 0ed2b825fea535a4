import json
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secgauge.judge.verdicts import MatchLevel
from secgauge.tracks.contest.assign import assign
from tests.support.cli import run
from tests.support.contests import audit, contest, labels
from tests.support.files import jsonl, result, sarif, write

COUNTS = ("exact", "partial", "missed", "false_positives")


def score(contests, audits, **settings):
    findings = "findings:" + jsonl("findings.jsonl", audits)
    return run("contest", jsonl("contests.jsonl", contests), findings, **settings)


def test_the_five_metrics():
    verdicts = dict(zip("abcde", ["exact"] * 3 + ["partial"] * 2, strict=True))
    judge = labels("c", **{t: {t: verdict} for t, verdict in verdicts.items()}, f={}, g={})
    data = contest("c", "abcdefg")
    data["truths"][0]["severity"], data["truths"][6]["severity"] = "Critical", "Info"
    done = score([data], [audit("c", [*"abcde", *map(str, range(12))])], judge=judge)
    assert done.pick(*COUNTS) == [3, 2, 2, 12]
    rates = done.pick("detection_rate", "partial_rate", "precision", "f1", "severity_weighted")
    assert rates == pytest.approx([3 / 7, 5 / 7, 0.2, 3 / 11, 17 / 25], abs=1e-6)
    assert "No intervals: they need 10 clusters" in done.stdout


def test_a_finding_counts_once_and_duplicates_and_notes_are_no_false_positives():
    found = audit("c", "wxyz")
    found["findings"][3]["severity"] = "informational"
    judge = labels(
        "c", a={"w": "exact", "x": "partial"}, b={"y": "exact"}, c={"y": "exact", "z": "none"}
    )
    done = score([contest("c", "abc")], [found], judge=judge)
    assert done.table("grades").select("truth_id", "finding_id", "verdict").rows() == [
        (None, "x", "duplicate"),
        (None, "z", "informational"),
        ("a", "w", "exact"),
        ("b", "y", "exact"),
        ("c", None, "missed"),
    ]
    assert done.pick("precision", "duplicates", "informational") == [1, 1, 1]


@given(
    st.dictionaries(
        st.tuples(st.sampled_from("abcd"), st.sampled_from("xyz")),
        st.sampled_from([MatchLevel.EXACT, MatchLevel.PARTIAL]),
        max_size=8,
    ),
    st.fixed_dictionaries(dict.fromkeys("abcd", st.sampled_from([0, 1, 4]))),
)
def test_the_assignment_is_the_best_of_all(verdicts, weights):
    def worth(pairs):
        exact = [pair for pair in pairs if verdicts[pair] is MatchLevel.EXACT]
        weight = sum(weights[pair[0]] * (1 if pair in exact else 0.5) for pair in pairs)
        return len(exact), len(pairs), weight, [pair in pairs for pair in sorted(verdicts)]

    options = [
        set(pairs)
        for size in range(4)
        for pairs in combinations(verdicts, size)
        if len({name for pair in pairs for name in pair}) == 2 * size
    ]
    assert assign(verdicts, weights, 0.5) == max(options, key=worth)


@pytest.mark.parametrize("failed", [[], [{"error": "timeout"}], [{"files_analyzed": 0}]])
def test_a_missing_or_failed_audit_is_not_one_that_found_nothing(failed):
    contests = [contest("c", "ab"), contest("d", "ab")]
    audits = [audit("c", "a"), *(audit("d", "") | more for more in failed)]
    done = score(
        contests, audits, judge=labels("c", a={"a": "exact"}, b={}), recorded_with="make audit"
    )
    keys = (
        "answered",
        "unrecorded",
        "missed",
        "detection_rate",
        "detection_rate_min",
        "detection_rate_max",
        "ranked",
    )
    assert done.pick(*keys) == [2, 2, 1, None, 0.25, 0.75, False]
    assert "again: make audit" in done.stdout


def test_an_empty_audit_misses_everything():
    assert score([contest("c", "ab")], [audit("c", "")]).pick("missed", "precision", "f1") == [
        2,
        None,
        0,
    ]


def test_an_unlabelled_truth_is_ungraded_and_leaves_its_findings_open():
    done = score([contest("c", "ab")], [audit("c", "ax")], judge=labels("c", a={"a": "exact"}))
    assert done.pick(*COUNTS, "ungraded", "precision") == [1, 0, 0, 0, 1, None]


def test_labels_for_other_findings_are_refused():
    contests, audits = [contest("c", "a")], [audit("c", "a")]
    done = score(contests, audits, judge=labels("c", a={"z": "exact"}))
    assert "labels.jsonl, line 1, match 1: this system has no finding 'z'" in done.error()
    assert "no dataset has a case" in score(contests, audits, judge=labels("other", a={})).error()
    assert (
        "did you mean 'exact'"
        in score(contests, audits, judge=labels("c", a={"a": "exakt"})).error()
    )


@pytest.mark.parametrize(
    ("contests", "audits", "words"),
    [
        ([contest("c", "aa")], [audit("c", "")], "line 1, truth 2: duplicate id 'c/a'"),
        ([contest("c", "a"), contest("c", "b")], [audit("c", "")], "line 2: duplicate id 'c'"),
        ([contest("c", "")], [audit("c", "")], "line 1: truths: empty"),
        ([contest("c", "a", "hihg")], [audit("c", "")], "truths.0.severity: unknown value"),
        ([contest("c", "a")], [audit("c", "xx")], "line 1, finding 2: duplicate id 'x'"),
        ([contest("c", "a")], [audit("d", "x")], "answers none of the chosen cases"),
        ([contest("c", "a")], [], "holds no audit"),
    ],
)
def test_bad_records_are_named(contests, audits, words):
    assert words in score(contests, audits).error()


def test_the_offline_judge_splits_identifiers_and_its_floor_is_strict():
    data, found = contest("c", "ab"), audit("c", "xy")
    data["truths"][0]["title"] = "claimRewards can be reentered"
    data["truths"][1]["title"] = "Oracle price is stale"
    found["findings"][0]["title"] = "claim_rewards can be called twice"
    found["findings"][1]["title"] = "Unbounded loop"
    done = score([data], [found])
    assert done.pick(*COUNTS, "marks", "ranked") == [1, 0, 1, 1, "estimate,recorded", False]
    similarity = done.table("verdicts")["matches"][0][0]["similarity"]
    assert score([data], [found], floors__similarity=similarity).pick("exact") == [0]


def test_scabenchs_files_and_sarif_are_read():
    truth = {"finding_id": "H-1", "severity": "high", "title": "bug", "description": "text"}
    base = {"repo_url": "https://example.org/r", "commit": ""}
    projects = [
        {"project_id": name, "vulnerabilities": [truth], "codebases": [base]} for name in "cd"
    ]
    write("sca/datasets/curated-1.json", json.dumps(projects))
    finding = {"id": "f", "title": "bug", "severity": "low", "location": ["f()", "g()"]}
    write("audits/baseline_c.json", json.dumps({"project": "c", "findings": [finding]}))
    note = {"properties": {"security-severity": "0.0"}, "message": {"text": "z"}}
    sarif("audits/d.sarif", [result("A.sol", **note), result("A.sol", level="error")])
    done = run("contest", "sca", "findings:audits", format="scabench")
    findings = [
        (f["id"], f["severity"]) for each in done.table("predictions")["findings"] for f in each
    ]
    assert findings == [("f", "low"), ("rule@A.sol:1", "high"), ("rule@A.sol:1#2", "informational")]
    assert done.pick("cases", "clusters") == [2, 2]


@pytest.mark.parametrize(
    ("second", "total"),
    [({"cost_usd": 2}, 3.5), ({"cost_usd": 2, "error": "timeout"}, 3.5), ({}, None)],
)
def test_the_costs_of_stored_audits_add_up_if_all_are_known(second, total):
    audits = [audit("c", "a") | {"cost_usd": 1.5}, audit("d", "a") | second]
    assert score([contest("c", "a"), contest("d", "a")], audits).pick("cost_usd") == [total]
