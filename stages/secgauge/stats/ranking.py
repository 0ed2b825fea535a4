"""Metrics of how well scores rank positives above negatives.

Each is a function of the positives and the negatives at each score level, highest first. Those
are sums over clusters, so a resample is a matrix product.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from secgauge.stats.intervals import (
    MIN_CLUSTERS,
    Array,
    Interval,
    expanded_percentiles,
    t_quantile,
    wilson,
)
from secgauge.stats.paired import Change, clustered_change

Flags = NDArray[np.bool_]
Index = NDArray[np.intp]
Curve = Callable[[Array, Array], Array]
"""Maps rows of positives and rows of negatives by level to values, NaN where there is none."""

RESAMPLES = 1000
_SEED = 0
# Intervals and tests, though never values, merge levels and clusters beyond these numbers.
_LEVELS = 1024
_GROUPS = 2048


def divide(top: Array, bottom: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom == 0, np.nan, bottom)


def average_precision(positives: Array, negatives: Array) -> Array:
    """The mean over positives of the precision at their score, ties included, as scikit-learn."""
    found = positives.cumsum(axis=1)
    precision = found / np.maximum(found + negatives.cumsum(axis=1), 1)
    return divide((positives * precision).sum(axis=1), found[:, -1])


def roc_auc(positives: Array, negatives: Array) -> Array:
    """The chance that a positive scores above a negative. A tie counts half."""
    above = positives.cumsum(axis=1) - positives / 2
    return divide((above * negatives).sum(axis=1), positives.sum(axis=1) * negatives.sum(axis=1))


def miss_rate(positives: Array, negatives: Array, false_alarms: float) -> Array:
    """The least share of positives missed by a cut that flags at most that share of negatives."""
    flagged = negatives.cumsum(axis=1)
    allowed = divide(flagged, flagged[:, -1:]) <= false_alarms
    return divide((positives * ~allowed).sum(axis=1), positives.sum(axis=1) * (flagged[:, -1] > 0))


def _by_level(scores: Array, positive: Flags) -> tuple[Index, Array]:
    """Each row's level, and one row with the levels' positives and then their negatives."""
    distinct, levels = np.unique(-scores, return_inverse=True)
    return levels, _counts(np.zeros_like(levels), 1, levels, len(distinct), positive)


def _counts(groups: Index, height: int, levels: Index, width: int, positive: Flags) -> Array:
    cells = (groups * 2 + ~positive) * width + levels
    return np.bincount(cells, minlength=height * 2 * width).reshape(height, -1).astype(float)


def _apply(curve: Curve, totals: Array) -> Array:
    return curve(*np.hsplit(totals, 2))


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def exactly(curve: Curve, scores: Array, positive: Flags) -> float | None:
    return _defined(_apply(curve, _by_level(scores, positive)[1])[0])


@lru_cache(maxsize=2)
def _draws(clusters: int) -> Array:
    picks = np.random.default_rng(_SEED).integers(clusters, size=(RESAMPLES, clusters))
    return np.array([np.bincount(each, minlength=clusters) for each in picks], float)


class Ranked:
    """Scored rows in clusters, which are numbered from 0 to below `count`."""

    def __init__(self, scores: Array, positive: Flags, clusters: Index, count: int) -> None:
        self._levels, self._totals = _by_level(scores, positive)
        self._positive, self._count = positive, min(count, _GROUPS)
        # Clusters that are pooled at random are still independent of one another.
        pooled = np.random.default_rng(_SEED).permutation(count) % _GROUPS
        self._groups = pooled[clusters]

    def value(self, curve: Curve) -> float | None:
        return _defined(_apply(curve, self._totals)[0])

    def interval(self, curve: Curve) -> Interval | None:
        """The resampled percentiles, widened to Wilson's interval on the jackknife's variance.

        With a few tens of clusters, the percentiles alone cover the true AP too seldom.
        """
        exact = self.value(curve)
        if exact is None or self._count < MIN_CLUSTERS:
            return None
        merged, resampled, left_out = (_apply(curve, totals) for totals in self._samples)
        found = expanded_percentiles(resampled + (exact - merged), left_out, np.ones(self._count))
        if found is None:
            return None
        ends, variance = [*found], (self._count - 1) * float(left_out.var())
        if variance > 0 and 0 < exact < 1:
            ends += wilson(exact, exact * (1 - exact) / variance, t_quantile(self._count - 1))
        return max(0.0, min(ends)), min(1.0, max(ends))

    def change(self, second: "Ranked", curve: Curve) -> Change:
        """Both have the same clusters. The test swaps ranks, since two systems' scales differ."""
        before, after = self.value(curve), second.value(curve)
        if before is None or after is None:
            return Change(None)
        places, levels = np.unique(np.r_[self._ranks(), second._ranks()], return_inverse=True)
        own, theirs = np.split(levels, [self._totals.size // 2])
        counts = self._matrix(own, len(places)), second._matrix(theirs, len(places))
        step = 1 / max(self._positive.sum(), second._positive.sum())
        found = clustered_change(*counts, lambda totals: _apply(curve, totals), step)
        assert found.delta is not None
        shift = after - before - found.delta
        interval = found.interval and (found.interval[0] + shift, found.interval[1] + shift)
        return replace(found, delta=after - before, interval=interval)

    def _ranks(self) -> Index:
        """Each level's mid-rank on a common scale, in which the two classes weigh the same."""
        mass = sum(each[0] / max(1, each.sum()) for each in np.hsplit(self._totals, 2))
        ranks: Index = ((np.cumsum(mass) - mass / 2) * _LEVELS / 2).astype(np.intp)
        return ranks

    def _matrix(self, merged: Index, width: int) -> Array:
        return _counts(self._groups, self._count, merged[self._levels], width, self._positive)

    @cached_property
    def _samples(self) -> tuple[Array, Array, Array]:
        """The totals of the whole, of each resample, and of the whole less each cluster."""
        places, merged = np.unique(self._ranks(), return_inverse=True)
        matrix = self._matrix(merged, len(places))
        whole = matrix.sum(axis=0, keepdims=True)
        return whole, _draws(self._count) @ matrix, whole - matrix
