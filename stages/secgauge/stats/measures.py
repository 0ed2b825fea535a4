"""The shapes that a metric can have. A track declares its metrics with these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from secgauge.stats.intervals import Array, Interval, bootstrap_interval, proportion_interval

Counts = Mapping[str, Array]
"""Named columns with an entry per cluster."""

RESAMPLES = 2000
SEED = 0


def divide(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom == 0, np.nan, bottom)


@dataclass(frozen=True)
class Count:
    column: str

    def value(self, counts: Counts) -> int:
        return round(float(counts[self.column].sum()))

    def interval(self, counts: Counts) -> None:
        return None


@dataclass(frozen=True)
class Proportion:
    """The `hits` columns as a share of the `of` columns, which include them."""

    hits: Sequence[str]
    of: Sequence[str]

    def value(self, counts: Counts) -> float | None:
        hits, sizes = self._columns(counts)
        return self._scale(float(hits.sum() / sizes.sum())) if sizes.any() else None

    def interval(self, counts: Counts) -> Interval | None:
        found = proportion_interval(*self._columns(counts))
        return found and (self._scale(found[0]), self._scale(found[1]))

    def _columns(self, counts: Counts) -> tuple[Array, Array]:
        hits, sizes = (np.sum([counts[c] for c in side], axis=0) for side in (self.hits, self.of))
        return hits, sizes

    def _scale(self, share: float) -> float:
        return share


class F1(Proportion):
    """2 TP / (2 TP + FP + FN), declared as TP out of TP, FP and FN.

    F1 is 2J / (1 + J) of that share J, so J's Wilson interval carries over. Unlike a resampled
    one, it keeps its width when a system makes few mistakes or none.
    """

    def _scale(self, share: float) -> float:
        return 2 * share / (1 + share)


@dataclass(frozen=True)
class Formula:
    """Any function of the totals of `columns`, which it gets as one array each."""

    columns: Sequence[str]
    function: Callable[..., Array]

    def value(self, counts: Counts) -> float | None:
        result = float(self._apply(self._matrix(counts).sum(axis=0, keepdims=True))[0])
        return result if np.isfinite(result) else None

    def interval(self, counts: Counts) -> Interval | None:
        return bootstrap_interval(self._matrix(counts), self._apply, RESAMPLES, SEED)

    def _matrix(self, counts: Counts) -> Array:
        return np.column_stack([counts[column] for column in self.columns])

    def _apply(self, totals: Array) -> Array:
        return self.function(*totals.T)


Measure = Count | Proportion | Formula
