"""How often AP's test and intervals are wrong, on simulated pairs.

python -m tests.benchmarks.ranking_coverage
"""

import numpy as np
from scipy.optimize import brentq

from secgauge.stats import paired
from secgauge.stats.ranking import average_precision
from tests.support.rankings import far, same, trials, true_ap

TRIALS = 500
paired.PERMUTATIONS = 199


def binary(scores):
    return (scores > 0.5) * 1.0


def covers(interval, truth):
    return np.nan if interval is None else interval[0] <= truth <= interval[1]


aim = true_ap(1, same)
as_good = brentq(lambda skill: true_ap(skill, binary) - aim, 1, 3, xtol=2e-3)
for name, skills, scales in [
    ("equal, on different scales", (1, 1), (same, far)),
    ("equal, one of them yes or no", (1, as_good), (same, binary)),
    ("equal and strong", (3, 3), (same, far)),
    ("unequal", (0.3, 1.3), (same, far)),
]:
    before, after = map(true_ap, skills, scales)
    for clusters in (10, 16, 50):
        rows = []
        for first, second in trials(TRIALS, clusters, skills, scales):
            change = first.change(second, average_precision)
            own = covers(second.interval(average_precision), after)
            rows.append([change.p < 0.05, covers(change.interval, after - before), own])
        found, paired_cover, own_cover = np.nanmean(rows, axis=0)
        print(
            f"{name}, {clusters} clusters: p < 0.05 in {found:.1%}; the change is covered in "
            f"{paired_cover:.1%}, and one system's AP in {own_cover:.1%}"
        )
