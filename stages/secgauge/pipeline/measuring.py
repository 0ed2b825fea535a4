"""From grades to numbers, the same way for every track."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from secgauge.core.status import UNKNOWN, Status
from secgauge.core.tables import Row, Schema
from secgauge.stats.measures import Count, Counts
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Metric, Track

DECIMALS = 6
ENDS = ("ci_low", "ci_high", "min", "max")

BREAKDOWN = Schema(
    "breakdown",
    ["slice", "group", "metric"],
    [
        ("slice", pa.string()),
        ("group", pa.string()),
        ("metric", pa.string()),
        ("cases", pa.int64()),
        *((name, pa.float64()) for name in ("value", *ENDS)),
    ],
)


class Measured:
    """A system's grades, reduced to counts per cluster before anything is computed."""

    def __init__(self, track: Track[Any], grades: pl.DataFrame, settings: TrackSettings) -> None:
        self._track, self._grades, self._settings = track, grades, settings
        self._tallies = [self._tally(hopeful=False)]
        if (grades["status"] != Status.OK.value).any():
            self._tallies.append(self._tally(hopeful=True))

    def _tally(self, hopeful: bool) -> pl.DataFrame:
        counts = dict(self._track.tally(self._settings, hopeful))
        counts["_cases"] = pl.col("case_id").is_first_distinct() & pl.col("case_id").is_not_null()
        counts["_unknown"] = pl.col("status").is_in(UNKNOWN)
        numbers = {name: count.cast(pl.Float64).fill_null(0) for name, count in counts.items()}
        return self._grades.lazy().select("cluster", **numbers).collect()

    def overall(self, metrics: Sequence[Metric]) -> list[Row]:
        counts = [_per_cluster(tally) for tally in self._tallies]
        return [{"slice": "all", "group": "all"} | _estimate(metric, counts) for metric in metrics]

    def sliced(self, metrics: Sequence[Metric]) -> list[Row]:
        rows = []
        for name in self._track.slices:
            column = self._grades[name].cast(pl.String)
            for group in column.drop_nulls().unique():
                counts = [_per_cluster(tally.filter(column == group)) for tally in self._tallies]
                rows += [{"slice": name, "group": group} | _estimate(m, counts) for m in metrics]
        return rows


def _per_cluster(tally: pl.DataFrame) -> Counts:
    if tally["cluster"].is_duplicated().any():
        tally = tally.group_by("cluster").sum()
    # Sums of floats differ in the last digit from one number of threads to another.
    totals = tally.sort("cluster").drop("cluster")
    return dict(zip(totals.columns, totals.to_numpy().round(9).T, strict=True))


def _estimate(metric: Metric, counts: Sequence[Counts]) -> Row:
    """While any outcome is unknown, a rate has bounds and no value."""
    worst, measure = counts[0], metric.measure
    row: Row = {"value": None}
    if isinstance(measure, Count) or not worst["_unknown"].any():
        row["value"] = measure.value(worst)
    if not isinstance(measure, Count):
        interval = None if row["value"] is None else measure.interval(worst)
        row["ci_low"], row["ci_high"] = interval or (None, None)
    if metric.bounded and len(counts) > 1:
        ends = [value for each in counts if (value := measure.value(each)) is not None]
        row["min"], row["max"] = min(ends, default=None), max(ends, default=None)
    row = {key: None if value is None else round(value, DECIMALS) for key, value in row.items()}
    return row | {"metric": metric.name, "cases": int(worst["_cases"].sum())}


def flatten(rows: Sequence[Row]) -> dict[str, Any]:
    return {
        row["metric"] if end == "value" else f"{row['metric']}_{end}": row[end]
        for row in rows
        for end in ("value", *ENDS)
        if end in row
    }
