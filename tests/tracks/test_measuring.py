from types import SimpleNamespace

import polars as pl
import pytest

from secgauge.stats.measures import Count, Drop, Formula, Proportion, divide
from secgauge.stats.paired import Change, mcnemar
from secgauge.tracks.measuring import Measured
from secgauge.tracks.track import Metric

SCORING = SimpleNamespace(
    grades=SimpleNamespace(key=["case_id"]),
    tally=lambda settings, best_case: {
        "right": pl.col("right"),
        "wrong": ~pl.col("right"),
        "all": pl.col("right").is_not_null(),
    },
)
RIGHT = Proportion(["right"], ["all"])


def measured(rights, status="ok"):
    rows = [
        {"case_id": name, "cluster": name, "status": status, "right": right}
        for name, right in rights.items()
    ]
    return Measured(SimpleNamespace(scoring=SCORING), pl.DataFrame(rows), None)


@pytest.mark.parametrize(
    ("measure", "delta"),
    [
        (RIGHT, 0.3),
        (Formula(["right", "all"], divide), 0.3),
        (Count("right"), 6),
        (Drop(RIGHT, Proportion(["wrong"], ["all"])), 0.6),
    ],
)
def test_a_change_pairs_clusters_by_name(measure, delta):
    base = measured({f"c{n}": n < 8 for n in range(20)})
    head = measured({f"c{n}": 0 < n < 15 for n in reversed(range(20))})
    change = base.change(head, Metric("m", measure))
    assert change.delta == pytest.approx(delta)
    assert change.p == pytest.approx(mcnemar(7, 1))


def test_a_cluster_may_have_grades_on_one_side_only():
    base = measured({"b": True, "c": False})
    head = measured({"a": True, "b": True, "c": False, "d": True})
    assert base.change(head, Metric("m", RIGHT)).delta == 0.25
    assert head.change(base, Metric("m", RIGHT)).delta == -0.25


def test_unknown_outcomes_give_no_change():
    base, head = measured({"a": True}), measured({"a": False}, status="ungraded")
    assert base.change(head, Metric("m", RIGHT)) == Change(None)
