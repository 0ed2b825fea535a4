from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from secgauge.tracks.measuring import Measured
from secgauge.tracks.pairs import curves
from secgauge.tracks.pairs.settings import PairsSettings
from secgauge.tracks.pairs.track import TRACK
from tests.support.cli import run, secgauge
from tests.support.files import jsonl, snapshot
from tests.support.pairs import pair, scored

SCORE = st.sampled_from([0, 0.15, 0.6, 0.75, 1]) | st.floats(0, 1, width=32)
ROWS = st.lists(st.tuples(st.booleans(), st.booleans(), SCORE, SCORE), min_size=1, max_size=14)
OUTCOMES = ("both_right", "both_flagged", "both_passed", "reversed")


@settings(max_examples=30)
@given(ROWS.filter(lambda rows: len({label for row in rows for label in row[:2]}) == 2))
def test_every_metric_agrees_with_scikit_learn(rows):
    done = scored(rows, false_alarm_rate=0.25)
    truth, scores = np.array([r[:2] for r in rows]).ravel(), np.array([r[2:] for r in rows]).ravel()
    alerts = scores > 0.6
    false_alarms, found, _ = sk.roc_curve(truth, scores, drop_intermediate=False)
    faulty, mean = calibration_curve(truth, scores, n_bins=10)
    sizes = np.unique(np.searchsorted(np.linspace(0, 1, 11)[1:-1], scores), return_counts=True)[1]
    repairs = [(b, a) if first else (a, b) for first, second, b, a in rows if first != second]
    expected = {
        "ap": sk.average_precision_score(truth, scores),
        "roc_auc": sk.roc_auc_score(truth, scores),
        "precision": sk.precision_score(truth, alerts) if alerts.any() else None,
        "recall": sk.recall_score(truth, alerts),
        "f1": sk.f1_score(truth, alerts),
        "youden_j": sk.balanced_accuracy_score(truth, alerts, adjusted=True),
        "miss_rate": 1 - found[false_alarms <= 0.25].max(),
        "brier": sk.brier_score_loss(truth, scores),
        "calibration_error": np.average(abs(faulty - mean), weights=sizes),
        "pair_order": np.mean([bad > good for bad, good in repairs]) if repairs else None,
        "eligible": len(repairs),
    }
    expected |= zip(
        ("tn", "fp", "fn", "tp"), sk.confusion_matrix(truth, alerts).ravel(), strict=True
    )
    for name, flags in zip(OUTCOMES, [(1, 0), (1, 1), (0, 0), (0, 1)], strict=True):
        expected[name] = sum((bad > 0.6, good > 0.6) == flags for bad, good in repairs)
    assert {key: done.metrics[key] for key in expected} == pytest.approx(expected, abs=1e-6)

    grades = done.table("grades")
    precision, recall, _ = sk.precision_recall_curve(truth, scores)
    points = curves.precision_recall(grades)
    assert points["precision"].to_list() == pytest.approx(precision[-2::-1])
    assert points["recall"].to_list() == pytest.approx(recall[-2::-1])
    assert curves.floor_sweep(grades).filter(floor=0.6)["f1"][0] == pytest.approx(expected["f1"])
    assert curves.calibration(grades)["faulty"].to_list() == pytest.approx(faulty)


@pytest.mark.parametrize(
    ("pairs", "counts", "rates", "always"),
    [
        # Rows of the tables that Perch published at perchscan/benchmark-results.
        (2220, (1525, 2087, 336), (42.2, 81.9, 55.7), False),
        (2220, (109, 87, 1752), (55.6, 5.9, 10.6), False),
        (1311, (1142, 1479, 0), (43.6, 100, 60.7), True),
        (1311, (1142, 1480, 0), (43.6, 100, 60.7), True),
        (1311, (395, 349, 747), (53.1, 34.6, 41.9), False),
        (439, (398, 480, 0), (45.3, 100, 62.4), True),
        (214, (107, 1, 107), (99.1, 50, 66.5), False),
    ],
)
def test_published_rows(pairs, counts, rates, always):
    tp, fp, fn = counts
    labels = [True] * (tp + fn) + [False] * (2 * pairs - tp - fn)
    scores = [0.9] * tp + [0.1] * fn + [0.9] * fp + [0.1] * (2 * pairs - sum(counts))
    rows = list(zip(labels[:pairs], labels[pairs:], scores[:pairs], scores[pairs:], strict=True))
    done = scored(rows, {"repository": "one"})
    assert done.pick("tp", "fp", "fn") == list(counts)
    assert [round(100 * rate, 1) for rate in done.pick("precision", "recall", "f1")] == list(rates)
    assert ("always-alert" in done.metrics["marks"]) == always
    assert ("no better than always alerting" in done.stdout) == always


def test_alerts_that_may_be_chance_are_marked():
    right, wrong = (True, False, 0.9, 0.1), (True, False, 0.1, 0.9)
    assert "uninformative" in scored([right] * 11 + [wrong] * 9).metrics["marks"]
    assert scored([right] * 18 + [wrong] * 2).metrics["marks"] == "recorded"


@pytest.mark.parametrize(
    ("domain", "scores", "floors", "alert"),
    [
        ("bug", {"has_bug": 0.6}, {}, False),
        ("bug", {"has_bug": 0.6000001}, {}, True),
        ("bug", {"has_bug": 0.55}, {"floors__has_bug": 0.5}, True),
        ("bug", {"does_what_it_claims": 0.3}, {}, False),
        ("bug", {"does_what_it_claims": 0.2999999}, {}, True),
        # In floats, 1 - 0.7 is above 0.3.
        ("bug", {"does_what_it_claims": 0.7}, {"floors__does_what_it_claims": 0.3}, False),
        # The highest score is under its own floor, and a lower one is over its own.
        ("bug", {"has_bug": 0.65, "does_what_it_claims": 0.31}, {}, True),
        ("security", {"cwe_22": 0.7, "cwe_89": 0.6}, {}, False),
        ("security", {"cwe_22": 0.7, "cwe_89": 0.61}, {}, True),
        ("security", {"cwe_22": 0.5}, {"floors__cwe": 0.4}, True),
        ("security", {"cwe_22": 0.1, "cwe_416": 1}, {}, False),
        ("lint", {"lint": 0.7}, {}, False),
        ("lint", {"lint": 0.71}, {}, True),
    ],
)
def test_a_side_alerts_strictly_above_a_floor(domain, scores, floors, alert):
    record = {"domain": domain, "rule": "No."}
    assert scored([(True, False, {"scores": scores}, 0)], record, **floors).metrics["tp"] == alert


def test_an_inverted_score_ties_with_its_equal():
    rows = [(True, False, {"scores": {"does_what_it_claims": 0.7}}, {"scores": {"has_bug": 0.3}})]
    assert scored(rows).pick("pair_order", "roc_auc") == [0, 0.5]


def test_a_side_that_was_not_taken_counts_as_wrong_and_unranks():
    done = scored([(True, False, 0.9, {"status": "too_long"}), (True, False, 0.8, 0.1)])
    assert done.pick("answered", "too_long", "ranked", "fp") == [1, 1, False, 1]
    assert done.pick("ap", "ap_min", "ap_max") == pytest.approx([7 / 12, 7 / 12, 1], abs=1e-6)
    assert done.pick("pair_order_min", "pair_order_max") == [0.5, 1]


def test_a_missing_prediction_leaves_bounds_and_no_value():
    done = scored([(True, False, None, 0.1), (True, False, 0.8, 0.1)])
    assert done.pick("unrecorded", "ranked", "ap", "ap_max", "fn") == [1, False, None, 1, 0]
    assert curves.precision_recall(done.table("grades")).is_empty()


def test_slices_by_language_and_cwe():
    records = [
        pair(0, domain="security", cwe="cwe-089", language="C++"),
        pair(1, False, True, domain="security", cwe=[89.0, "cwe_22"]),
    ]
    said = [
        {"id": each["id"], "side": side, "score": score}
        for each in records
        for side, score in (("before", 0.9), ("after", 0.1))
    ]
    done = run("pairs", jsonl("p.jsonl", records), f"predictions:{jsonl('s.jsonl', said)}")
    found = dict(done.table("breakdown").filter(metric="ap").select("group", "value").iter_rows())
    assert found == {"all": 0.5, "cpp": 1, "python": 0.5, "CWE-22": 0.5, "CWE-89": 0.5}
    assert "p0001" in secgauge("show", "out").stdout


def test_controls_stand_in_every_table_and_a_rerun_is_identical():
    rows = [(True, False, n / 20, 0.3) for n in range(20)]
    done = scored(rows, floors__has_bug=1)
    tables = [block for block in done.stdout.split("\n\n") if block.startswith("|")]
    assert len(tables) == 3
    assert all("always-alert" in table and "shorter" in table for table in tables)
    assert "| 20  | 20  | 0 " in next(x for x in tables[0].splitlines() if "| always-alert" in x)
    first = snapshot(Path("out"))
    scored(rows, floors__has_bug=1)
    assert snapshot(Path("out")) == first


def test_the_change_in_ap_between_two_runs():
    weak = scored([(True, False, n / 20, 0.5) for n in range(20)], out="weak")
    strong = scored([(True, False, 0.02, 0.01)] * 20, out="strong")
    chosen = PairsSettings(datasets={}, systems={})
    base, head = (Measured(TRACK, each.table("grades"), chosen) for each in (weak, strong))
    change = base.change(head, TRACK.scoring.metrics(chosen, weak.table("cases"))[0])
    assert change.delta == pytest.approx(1 - weak.metrics["ap"], abs=1e-6)
    assert change.p < 0.05
