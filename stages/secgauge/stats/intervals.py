"""95% intervals. Each function gives None where an interval would mislead."""

from collections.abc import Callable
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Interval = tuple[float, float]

MIN_CLUSTERS = 10
Z = NormalDist().inv_cdf(0.975)


def t_quantile(degrees: int) -> float:
    """Student's 97.5% point, by Abramowitz and Stegun 26.7.5.

    It is within 2e-5 from 9 degrees up, the least that MIN_CLUSTERS allows, and it spares every
    stage the import of scipy.
    """
    z = Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / float(degrees**power) for power, term in enumerate(terms))


def wilson(rate: float, size: float, quantile: float = Z) -> Interval:
    """Wilson's (1927) score interval."""
    pull = quantile**2 / size
    centre = rate + pull / 2
    half = sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return max(0.0, (centre - half) / (1 + pull)), min(1.0, (centre + half) / (1 + pull))


def proportion_interval(hits: Array, sizes: Array) -> Interval | None:
    """Wilson's interval for `hits` of `sizes`, each an entry per cluster.

    Where a cluster holds several cases, the sample size is the number of independent cases that
    would give the leave-one-cluster-out jackknife's variance, and the quantile is Student's.
    """
    hits, sizes = hits[sizes > 0], sizes[sizes > 0]
    clusters, total = len(sizes), float(sizes.sum())
    if clusters < MIN_CLUSTERS:
        return None
    rate = float(hits.sum()) / total
    if total == clusters:
        return wilson(rate, total)
    left_out = (hits.sum() - hits) / (total - sizes)
    variance = (clusters - 1) * float(left_out.var())
    # All hits or all misses say nothing of how alike a cluster's cases are: assume the worst.
    size = clusters if rate in (0, 1) else min(total, rate * (1 - rate) / max(variance, 1e-300))
    return wilson(rate, size, t_quantile(clusters - 1))


def bootstrap_interval(
    counts: Array, statistic: Callable[[Array], Array], resamples: int, seed: int
) -> Interval | None:
    """Hesterberg's (2015) expanded percentile interval, resampling clusters, with Efron's
    (1987) acceleration on the side of the longer tail.

    `counts` has a row per cluster, and `statistic` maps rows of column totals to values.
    """
    counts = counts[counts.any(axis=1)]
    clusters = len(counts)
    if clusters < MIN_CLUSTERS:
        return None
    # Drawing how often each distinct row occurs is the same resample, at a cost that does not
    # grow with the number of alike clusters.
    rows, times = np.unique(counts, axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(clusters, times / clusters, size=resamples)
    return expanded_percentiles(statistic(draws @ rows), statistic(times @ rows - rows), times)


def expanded_percentiles(values: Array, left_out: Array, times: NDArray[Any]) -> Interval | None:
    """`left_out` is the value without each distinct cluster, and `times` how often that occurs."""
    clusters = int(times.sum())
    values = values[np.isfinite(values)]
    if not len(values):
        return None
    reach = sqrt(clusters / (clusters - 1)) * t_quantile(clusters - 1)
    pull = np.nan_to_num(np.average(left_out, weights=times) - left_out)
    acceleration = float(times @ pull**3) / max(6 * float(times @ pull**2) ** 1.5, 1e-300)
    # The skew only ever lengthens a side, since few clusters estimate it poorly.
    ends = [z / min(1.0, max(1e-9, 1 - acceleration * z)) for z in (-reach, reach)]
    low, high = np.quantile(values, [NormalDist().cdf(z) for z in ends])
    # Clusters that all agree give a width of zero, which is no evidence of certainty.
    return None if np.isclose(low, high) else (float(low), float(high))
