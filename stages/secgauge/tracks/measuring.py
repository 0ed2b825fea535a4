"""From grades to numbers, the same way for every track."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from secgauge.core.status import UNKNOWN, Status
from secgauge.core.tables import Row, Schema
from secgauge.stats.intervals import Array
from secgauge.stats.measures import Count, Counts, Tally
from secgauge.stats.paired import Change
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Metric, Track

Columns = dict[str, NDArray[Any]]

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
        self._track, self._settings = track, settings
        self._grades = grades.sort(list(dict.fromkeys(["cluster", *track.scoring.grades.key])))
        self._clusters = self._grades["cluster"].rle_id().to_numpy()
        self._tallies = [self._tally(best_case=False)]
        if (grades["status"] != Status.OK.value).any():
            self._tallies.append(self._tally(best_case=True))

    def _tally(self, best_case: bool) -> Columns:
        counts = dict(self._track.scoring.tally(self._settings, best_case))
        counts["_unknown"] = pl.col("status").is_in(UNKNOWN)
        frame = self._grades.lazy().select(**counts).fill_null(strategy="zero").collect()
        return {column.name: column.to_numpy() for column in frame}

    def overall(self, metrics: Sequence[Metric]) -> list[Row]:
        group = {
            "slice": "all",
            "group": "all",
            "cases": self._grades["case_id"].drop_nulls().n_unique(),
        }
        return self._estimates(group, np.arange(len(self._grades)), metrics)

    def sliced(self, metrics: Sequence[Metric]) -> list[Row]:
        """A grade whose column holds a list is in each of those groups."""
        rows = []
        for name in self._track.scoring.slices:
            members = self._grades.select("case_id", group=name).with_row_index()
            if members.schema["group"] == pl.List:
                members = members.explode("group")
            groups = (
                members.drop_nulls("group")
                .group_by(pl.col("group").cast(pl.String))
                .agg("index", cases=pl.col("case_id").drop_nulls().n_unique())
            )
            chosen = [each for each in metrics if each.slices is None or name in each.slices]
            for group, index, cases in zip(*groups, strict=True):
                place = {"slice": name, "group": group, "cases": cases}
                rows += self._estimates(place, np.sort(index.to_numpy()), chosen)
        return rows

    def change(self, head: "Measured", metric: Metric) -> Change:
        """`head` less this, on the same cases. It has no delta while any outcome is unknown."""
        clusters = pl.concat([self._grades["cluster"], head._grades["cluster"]]).unique().sort()
        first, second = self._aligned(clusters), head._aligned(clusters)
        if metric.measure is None or first["_unknown"].any() or second["_unknown"].any():
            return Change(None)
        return metric.measure.change(first, second)

    def value(self, metric: Metric) -> float | None:
        """The metric over all the grades, without the cost of an interval."""
        counts = self._aligned(self._grades["cluster"].unique().sort())
        return metric.measure.value(counts) if metric.measure else None

    def _aligned(self, clusters: pl.Series) -> Counts:
        """Counts for each of these sorted clusters, which are zero where one has no grade."""
        places = clusters.search_sorted(self._grades["cluster"]).to_numpy()
        return _counts(self._tallies[0], np.arange(len(places)), places, len(clusters))

    def _estimates(
        self, place: Row, index: NDArray[np.integer], metrics: Sequence[Metric]
    ) -> list[Row]:
        present, clusters = np.unique(self._clusters[index], return_inverse=True)
        counts = [_counts(tally, index, clusters, len(present)) for tally in self._tallies]
        return [place | {"metric": metric.name} | _estimate(metric, counts) for metric in metrics]


def _counts(
    tally: Columns, index: NDArray[np.integer], clusters: NDArray[np.integer], count: int
) -> Counts:
    def column(name: str) -> Array:
        return np.asarray(tally[name][index], np.float64)

    return Tally(column, tally, clusters.astype(np.intp), count)


def _estimate(metric: Metric, counts: Sequence[Counts]) -> Row:
    """While any outcome is unknown, a rate has bounds and no value."""
    worst_case, measure = counts[0], metric.measure
    if measure is None or isinstance(measure, Count):
        return {"value": measure and measure.value(worst_case)}
    is_open = worst_case["_unknown"].any() and not metric.of_answered
    row = {"value": None if is_open else measure.value(worst_case)}
    interval = None if row["value"] is None else measure.interval(worst_case)
    row["ci_low"], row["ci_high"] = interval or (None, None)
    if metric.bounded and len(counts) > 1:
        ends = [value for each in counts if (value := measure.value(each)) is not None]
        row["min"], row["max"] = min(ends, default=None), max(ends, default=None)
    # Adding zero turns -0.0 into 0.0.
    return {
        key: None if value is None else round(value, DECIMALS) + 0.0 for key, value in row.items()
    }


def flatten(rows: Sequence[Row]) -> dict[str, Any]:
    return {
        row["metric"] if end == "value" else f"{row['metric']}_{end}": row[end]
        for row in rows
        for end in ("value", *ENDS)
        if end in row
    }
