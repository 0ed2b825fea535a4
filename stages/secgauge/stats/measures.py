"""The shapes that a metric can have. A track declares its metrics with these."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from secgauge.stats.intervals import Array, Interval, bootstrap_interval, proportion_interval
from secgauge.stats.paired import Change, clustered_change, yes_no_change
from secgauge.stats.ranking import Curve, Index, Ranked
from secgauge.stats.ranking import divide as divide

Counts = Mapping[str, Array]
"""Named columns with an entry per cluster."""

Share = TypeVar("Share", float, Array)

RESAMPLES = 2000
SEED = 0


class Tally(Mapping[str, Array]):
    """Counts that keep the rows they were summed from, which a ranking needs."""

    def __init__(
        self, column: Callable[[str], Array], names: Collection[str], clusters: Index, count: int
    ) -> None:
        """`clusters` numbers each row's cluster, from 0 to below `count`."""
        self._names = names
        self._sum = cache(lambda name: np.bincount(clusters, column(name), count).astype(float))
        self.ranked = cache(
            lambda score, positive: Ranked(column(score), column(positive) > 0, clusters, count)
        )

    def __getitem__(self, name: str) -> Array:
        return self._sum(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _step(*sizes: Array) -> float:
    """One case's share of a rate. Repeats multiply every cluster's size, and add no case."""
    return min(max(1, int(np.gcd.reduce(it.astype(int)))) / max(1, float(it.sum())) for it in sizes)


@dataclass(frozen=True)
class Count:
    column: str

    def value(self, counts: Counts) -> int:
        return round(float(counts[self.column].sum()))

    def interval(self, counts: Counts) -> None:
        return None

    def change(self, first: Counts, second: Counts) -> Change:
        a, b = (counts[self.column][:, None] for counts in (first, second))
        return clustered_change(a, b, lambda totals: totals[:, 0], 1)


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

    def change(self, first: Counts, second: Counts) -> Change:
        """Both have the same clusters in the same order."""
        a, b = (np.column_stack(self._columns(counts)) for counts in (first, second))
        return self._change(a, b)

    def _change(self, a: Array, b: Array) -> Change:
        sizes = a[:, 1]
        if type(self) is Proportion and sizes.max() == 1 and (sizes == b[:, 1]).all():
            return yes_no_change(a[sizes > 0, 0], b[sizes > 0, 0])
        step = _step(sizes, b[:, 1])
        return clustered_change(a, b, lambda totals: self._scale(divide(*totals.T)), step)

    def _columns(self, counts: Counts) -> tuple[Array, Array]:
        hits, sizes = (np.sum([counts[c] for c in side], axis=0) for side in (self.hits, self.of))
        return hits, sizes

    def _scale(self, share: Share) -> Share:
        return share


class F1(Proportion):
    """2 TP / (2 TP + FP + FN), declared as TP out of TP, FP and FN.

    F1 is 2J / (1 + J) of that share J, so J's Wilson interval carries over. Unlike a resampled
    one, it keeps its width when a system makes few mistakes or none.
    """

    def _scale(self, share: Share) -> Share:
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

    def change(self, first: Counts, second: Counts) -> Change:
        a, b = self._matrix(first), self._matrix(second)
        return clustered_change(a, b, self._apply, 1 / max(1, a.any(axis=1).sum()))

    def _matrix(self, counts: Counts) -> Array:
        return np.column_stack([counts[column] for column in self.columns])

    def _apply(self, totals: Array) -> Array:
        return self.function(*totals.T)


def f_beta(beta: int, found: str, positives: str, alarms: str) -> Formula:
    """The F-score in which recall weighs `beta` times as much as precision."""
    weight = beta**2
    return Formula(
        [found, positives, alarms],
        lambda hits, truths, false: divide((1 + weight) * hits, weight * truths + hits + false),
    )


class Figure(Formula):
    """A formula that resampling biases, so that it has no interval."""

    def interval(self, counts: Counts) -> None:
        return None


@dataclass(frozen=True)
class Ranking:
    """A function of how the column `score` orders the rows that are `positive` and the rest."""

    score: str
    positive: str
    curve: Curve

    def value(self, counts: Counts) -> float | None:
        return self._ranked(counts).value(self.curve)

    def interval(self, counts: Counts) -> Interval | None:
        return self._ranked(counts).interval(self.curve)

    def change(self, first: Counts, second: Counts) -> Change:
        return self._ranked(first).change(self._ranked(second), self.curve)

    def _ranked(self, counts: Counts) -> Ranked:
        assert isinstance(counts, Tally)
        return counts.ranked(self.score, self.positive)


@dataclass(frozen=True)
class Drop:
    """How far a proportion falls from `first` to `second`, which count the same cases."""

    first: Proportion
    second: Proportion

    def value(self, counts: Counts) -> float | None:
        return self.paired(counts).delta

    def interval(self, counts: Counts) -> Interval | None:
        return self.paired(counts).interval

    def change(self, first: Counts, second: Counts) -> Change:
        a, b = (
            np.column_stack([*self.first._columns(counts), *self.second._columns(counts)])
            for counts in (first, second)
        )
        return clustered_change(a, b, self._fall, _step(a[:, 1], b[:, 1]))

    def _fall(self, totals: Array) -> Array:
        before, after = divide(*totals[:, :2].T), divide(*totals[:, 2:].T)
        return self.first._scale(before) - self.second._scale(after)

    def paired(self, counts: Counts) -> Change:
        a, b = (np.column_stack(each._columns(counts)) for each in (self.second, self.first))
        return self.first._change(a, b)


class DropP(Drop):
    """The p-value of that fall."""

    def value(self, counts: Counts) -> float | None:
        return self.paired(counts).p

    def interval(self, counts: Counts) -> None:
        return None


Measure = Count | Proportion | Formula | Ranking | Drop
