"""The advisory track's metrics."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from secgauge.core.charts import Chart, Point
from secgauge.core.markdown import Grid
from secgauge.core.status import UNKNOWN, Status
from secgauge.stats.intervals import Array
from secgauge.stats.measures import Count, Formula, Measure, Proportion, divide
from secgauge.tracks.advisory.grade import FAILURE_MODES
from secgauge.tracks.advisory.settings import INVALID, AdvisorySettings
from secgauge.tracks.track import Detections, Metric

DETECTIONS = Detections(truth=pl.lit(True), kinds=pl.concat_list("severity"))

_FIELDS = ("package", "severity", "action")


def _cell(true: str, given: str) -> str:
    return f"{true}_as_{given}"


def tally(settings: AdvisorySettings, best_case: bool) -> dict[str, pl.Expr]:
    classes, severity, off = settings.classes, pl.col("severity"), pl.col("classes_off")
    forgiven = (pl.col("status") != Status.OK.value) & best_case
    unknown = pl.col("status").is_in(UNKNOWN)
    assumed_wrong = (pl.col("status") != Status.OK.value) & (not best_case)
    # A system without one usable answer leans neither way, so its two rates are undefined.
    leans = (unknown | (pl.col("status") == Status.OK.value)).any()
    once = pl.col("repeat") == 0
    given = pl.when(~unknown).then(pl.col("answered_severity").fill_null(INVALID))
    missed = (severity == classes[-1]) & (given != classes[-1])
    return {
        "cost": pl.col("triage_cost") * ~forgiven,
        "under": leans & ((off < 0) | (assumed_wrong & (severity != classes[0]))),
        "over": leans & ((off > 0) | (assumed_wrong & (severity != classes[-1]))),
        "triaged": leans & severity.is_not_null(),
        "missed_criticals": once & missed.any().over("case_id"),
        "unstable": once & pl.col("unstable"),
        **{f"{f}_known": pl.col(f"{f}_right").is_not_null() for f in _FIELDS},
        **{
            f"{f}_right": pl.col(f"{f}_right").is_not_null() & (pl.col(f"{f}_right") | forgiven)
            for f in _FIELDS
        },
        **{f"cases_{name}": once & (severity == name) for name in classes},
        **{mode: pl.col("failure_modes").list.contains(mode) for mode in FAILURE_MODES},
        **{
            _cell(true, name): (severity == true) & (given == name)
            for true, name in product(classes, [*classes, INVALID])
        },
    }


def metrics(settings: AdvisorySettings, cases: pl.DataFrame) -> list[Metric]:
    """Each rate is over the cases that have that label, and an invalid answer is a wrong one.

    triage_cost is the mean cost of the classes between the answer and the truth; an invalid
    answer costs the most that its case could. It is both under- and over-triage, as far as
    its case allows either.
    """
    classes = settings.classes
    answers = [*classes, INVALID]
    cells = [_cell(*pair) for pair in product(classes, answers)]
    rates: dict[str, Measure] = {
        "triage_cost": Formula(["cost", "severity_known"], divide),
        **{f"{f}_accuracy": Proportion([f"{f}_right"], [f"{f}_known"]) for f in _FIELDS},
        **{f"{way}_triage_rate": Proportion([way], ["triaged"]) for way in ("under", "over")},
    }
    per_class = {}
    for name in classes:
        right = [_cell(name, name)]
        per_class[f"precision_{name}"] = Proportion(right, [_cell(t, name) for t in classes])
        per_class[f"recall_{name}"] = Proportion(right, [_cell(name, a) for a in answers])
    counts = ["unstable", *FAILURE_MODES, *(f"cases_{name}" for name in classes), *cells]
    return [
        *(
            Metric(
                name,
                rate,
                headline=True,
                bounded=True,
                better="higher" if name.endswith("_accuracy") else "lower",
                guard=True,
            )
            for name, rate in rates.items()
        ),
        Metric(
            "missed_criticals", Count("missed_criticals"), headline=True, better="lower", guard=True
        ),
        Metric(
            "macro_f1",
            Formula(cells, lambda *totals: _macro_f1(totals, len(classes))),
            better="higher",
        ),
        *(Metric(name, rate, better="higher", guard=True) for name, rate in per_class.items()),
        *(Metric(name, Count(name)) for name in counts),
    ]


def _macro_f1(cells: tuple[Array, ...], size: int) -> Array:
    """The mean F1 of the classes that are in the truth or the answers, as in scikit-learn."""
    matrix = np.reshape(cells, (size, size + 1, -1))
    right = matrix[range(size), range(size)]
    f1 = divide(2 * right, matrix.sum(axis=1) + matrix.sum(axis=0)[:size])
    return divide(np.nansum(f1, axis=0), np.isfinite(f1).sum(axis=0))


def details(values: Mapping[str, Any], settings: AdvisorySettings) -> list[Grid]:
    answers = [*settings.classes, INVALID]
    confusion = Grid(
        ["true class", *(f"as {name}" for name in answers), "precision", "recall"],
        [
            [
                true,
                *(values[_cell(true, name)] for name in answers),
                values[f"precision_{true}"],
                values[f"recall_{true}"],
            ]
            for true in settings.classes
        ],
    )
    others = ["macro_f1", "unstable", *FAILURE_MODES]
    return [confusion, Grid(others, [[values[name] for name in others]])]


def charts(
    values: Mapping[str, Any], grades: pl.DataFrame, settings: AdvisorySettings
) -> list[Chart]:
    pairs = product(settings.classes, [*settings.classes, INVALID])
    cells = [Point(true, given, values[_cell(true, given)]) for true, given in pairs]
    return [Chart("matrix", "severity", "answered", "true", cells)]
