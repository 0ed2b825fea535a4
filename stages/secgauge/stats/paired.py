"""Two systems on the same clusters: how much they differ, and whether to believe it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import exp, fsum, lgamma, log, prod, sqrt

import numpy as np

from secgauge.stats.intervals import MIN_CLUSTERS, Array, Interval, Z, t_quantile

Statistic = Callable[[Array], Array]
"""Maps rows of column totals to values."""

ALPHA = 0.05
GUARD_ALPHA = 0.025
"""One-sided. With the half of ALPHA that says `worse`, equal systems fail at most 5% of gates."""
PERMUTATIONS = 9999
_SEED = 0
_Z_POWER = 0.8416  # The normal quantile for a power of 80%.
_CELLS = 4_000_000


@dataclass(frozen=True)
class Change:
    """The second system less the first."""

    delta: float | None
    interval: Interval | None = None
    p: float | None = None
    detectable: float | None = None
    """The least true change that a test on such clusters would find four times in five."""
    differing: int = 0
    """The number of clusters on which the two systems differ."""


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p-value: a fair coin's chance of a split at least this uneven."""
    n = gained + lost
    logs = (
        lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * log(2)
        for k in range(min(gained, lost) + 1)
    )
    return min(1.0, 2 * fsum(map(exp, logs)))


def yes_no_change(first: Array, second: Array) -> Change:
    """For independent cases: McNemar's test, and Bonett and Price's (2012) interval."""
    n, gained, lost = len(first), int((second > first).sum()), int((second < first).sum())
    delta, p = (gained - lost) / n, mcnemar(gained, lost)
    if n < MIN_CLUSTERS:
        return Change(delta, None, p, differing=gained + lost)
    up, down = (gained + 1) / (n + 2), (lost + 1) / (n + 2)
    error = sqrt((up + down - (up - down) ** 2) / (n + 2))
    interval = max(-1.0, up - down - Z * error), min(1.0, up - down + Z * error)
    return Change(delta, interval, p, _detectable(error, Z, 1 / n), gained + lost)


def clustered_change(first: Array, second: Array, statistic: Statistic, step: float) -> Change:
    """For any statistic of totals, given a row of counts per cluster from each system.

    The test swaps the two systems within clusters. The interval is the jackknife's, with a t
    quantile. `step` is what one case can change; as in Bonett and Price's interval, one such case
    each way is added to the variance, so that few differences do not pass for certainty.
    """
    totals = first.sum(axis=0), second.sum(axis=0)

    def difference(shift_first: Array, shift_second: Array) -> Array:
        return statistic(totals[1] + shift_second) - statistic(totals[0] + shift_first)

    nothing = np.zeros((1, first.shape[1]))
    delta = float(difference(nothing, nothing)[0])
    if not np.isfinite(delta):
        return Change(None)
    p = _permutation_p(second - first, lambda moved: difference(moved, -moved), delta)
    differing = int((first != second).any(axis=1).sum())
    counted = first.any(axis=1) | second.any(axis=1)
    left_out = difference(-first[counted], -second[counted])
    clusters = len(left_out)
    if clusters < MIN_CLUSTERS or not np.isfinite(left_out).all():
        return Change(delta, None, p, differing=differing)
    error = sqrt((clusters - 1) * float(left_out.var()) + 2 * step**2)
    quantile = t_quantile(clusters - 1)
    interval = delta - quantile * error, delta + quantile * error
    return Change(delta, interval, p, _detectable(error, quantile, step), differing)


def _detectable(error: float, quantile: float, step: float) -> float:
    # With no noise at all, an exact test still needs six clusters to differ the same way, and
    # eight are to be expected before that happens four times in five.
    return max((quantile + _Z_POWER) * error, 8 * step)


def _permutation_p(gaps: Array, swapped: Statistic, delta: float) -> float:
    """Exact where the distinct swaps are few enough to list, and a seeded sample otherwise."""
    rows, times = np.unique(gaps[gaps.any(axis=1)], axis=0, return_counts=True)
    if not len(rows):
        return 1.0
    exact = prod(int(n) + 1 for n in times[:64]) <= PERMUTATIONS
    if exact:
        swaps = np.array(list(product(*(range(n + 1) for n in times))))
        factorials = np.concatenate([[0], np.log(np.arange(1, times.max() + 1)).cumsum()])
        ways = factorials[times] - factorials[swaps] - factorials[times - swaps]
        chances = np.exp(ways.sum(axis=1) - times.sum() * log(2))
    else:
        swaps = np.random.default_rng(_SEED).binomial(times, 0.5, (PERMUTATIONS, len(times)))
    parts = np.array_split(swaps, len(swaps) * rows.shape[1] // _CELLS + 1)
    # A swap that leaves the statistic undefined counts against the difference.
    extreme = ~(
        np.abs(np.concatenate([swapped(each @ rows) for each in parts])) < abs(delta) - 1e-12
    )
    if exact:
        return min(1.0, float(chances[extreme].sum()))
    return (int(extreme.sum()) + 1) / (PERMUTATIONS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        highest = max(highest, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(1.0, highest)
    return adjusted


def adjusted_for_loss(changes: Sequence[Change], lost: Sequence[bool]) -> list[float]:
    """One-sided p-values that something got worse, adjusted for all these tests together.

    `lost` says which changes went the wrong way. This is Bonferroni's correction, but a p-value is
    multiplied only by the number of tests that could have given one as low (Tarone, 1990; Hommel
    and Krummenauer, 1998). A test on n differing clusters cannot go below 2^-n, so hundreds of
    kinds in which a few cases flipped do not hide one that lost everything.
    """
    lowest = np.array([0.5**change.differing for change in changes])
    adjusted = []
    for change, floor, worse in zip(changes, lowest, lost, strict=True):
        p = max(change.p / 2, floor) if worse and change.p is not None else 1.0
        adjusted.append(min(1.0, float(p * (lowest <= p * (1 + 1e-9)).sum())))
    return adjusted
