"""Points to plot, from one system's grades. They hold no case's id.

As in the metrics, a side with no answer counts as wrong. Where any outcome is unknown, there are
no points.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from secgauge.core.charts import Chart, Point
from secgauge.core.status import UNKNOWN
from secgauge.stats.intervals import Array
from secgauge.stats.measures import divide
from secgauge.tracks.pairs.metrics import BINS, ranked_score, score_bin
from secgauge.tracks.pairs.settings import PairsSettings

FLOORS = tuple(step / 20 for step in range(20))
_MOST_POINTS = 50


def _known(grades: pl.DataFrame) -> pl.DataFrame:
    scores = grades.select("positive", score=ranked_score())
    return scores.clear() if grades["status"].is_in(UNKNOWN).any() else scores


def floor_sweep(grades: pl.DataFrame, floors: Sequence[float] | Array = FLOORS) -> pl.DataFrame:
    """What the metrics would be if every question had this one floor."""
    sides = _known(grades)
    faulty, clean = (sides.filter(positive=it)["score"].sort().to_numpy() for it in (True, False))
    tp, fp = (len(it) - np.searchsorted(it, floors, "right") * 1.0 for it in (faulty, clean))
    fn = len(faulty) - tp
    points = {
        "floor": np.asarray(floors, float),
        "precision": divide(tp, tp + fp),
        "recall": divide(tp, tp + fn),
        "f1": divide(2 * tp, 2 * tp + fp + fn),
        "false_alarm_rate": divide(fp, np.full_like(fp, len(clean))),
    }
    frame = pl.DataFrame(points).fill_nan(None)
    return frame if len(sides) else frame.clear()


def precision_recall(grades: pl.DataFrame) -> pl.DataFrame:
    """A point for each `score`, highest first, with alerts at or above it; 50 at the most."""
    scores = _known(grades)["score"].unique().sort(descending=True).to_numpy()
    if len(scores) > _MOST_POINTS:
        scores = scores[np.linspace(0, len(scores) - 1, _MOST_POINTS).round().astype(int)]
    points = floor_sweep(grades, np.nextafter(scores, -np.inf))
    return points.select(pl.Series("score", scores), pl.exclude("floor"))


def calibration(grades: pl.DataFrame) -> pl.DataFrame:
    """For each tenth of the scale: its sides, their mean score, and the share that is faulty."""
    score = pl.col("score").clip(0, 1)
    return (
        _known(grades)
        .group_by(up_to=(score_bin(score) + 1) / BINS)
        .agg(sides=pl.len(), score=score.mean().round(9), faulty=pl.col("positive").mean())
        .sort("up_to")
    )


def charts(
    values: Mapping[str, Any], grades: pl.DataFrame, settings: PairsSettings
) -> Iterator[Chart]:
    drawn = [
        ("precision and recall", precision_recall(grades), "recall", ["precision"]),
        (
            "one floor for every question",
            floor_sweep(grades),
            "floor",
            ["precision", "recall", "f1"],
        ),
        ("calibration", calibration(grades), "score", ["faulty"]),
    ]
    for title, frame, x, series in drawn:
        points = [
            Point(name, *place)
            for name in series
            for place in frame.select(pl.col(x, name).round(6)).drop_nulls().iter_rows()
        ]
        if points:
            yield Chart("curves", title, x, ", ".join(series), points)
