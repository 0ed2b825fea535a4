"""Seeded simulations of the intervals and verdicts. For the whole table:

python -m tests.stats.simulation 400
"""

import sys

import numpy as np

from secgauge.core.markdown import Grid
from secgauge.stats.measures import F1, Formula, Proportion, divide
from secgauge.stats.paired import ALPHA

# The number of truths in each of ScaBench's contests.
SCABENCH = [
    *(5, 5, 6, 7, 7, 7, 8, 9, 10, 11, 11, 12, 13, 13, 14, 14, 15),
    *(17, 17, 18, 18, 19, 21, 23, 25, 30, 32, 33, 37, 43, 55),
]
SHAPES = {
    "30 cases": [1] * 30,
    "110 cases": [1] * 110,
    "1,000 cases": [1] * 1000,
    "10 clusters of 3": [3] * 10,
    "ScaBench's sizes": SCABENCH,
}
RATES = (0.1, 0.3, 0.5, 0.7, 0.9)
GAINS = (0, 0.05, 0.2)
"""The share of its distance to a rate of 1 by which the second system is better."""
MEASURES = {
    "proportion": (Proportion(["hits"], ["cases"]), lambda rate: rate),
    "F1": (F1(["hits"], ["cases"]), lambda rate: 2 * rate / (1 + rate)),
    "mean cost": (Formula(["cost", "cases"], divide), lambda rate: 4 * (1 - rate)),
}


def draw(random, sizes, rate, gain):
    """Two systems' counts. A cluster's cases correlate by 0.2, and the two share most luck."""
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    chance = random.beta(4 * rate, 4 * (1 - rate), len(sizes))[clusters]
    luck = random.random(len(clusters))
    other = np.where(random.random(len(clusters)) < 0.7, luck, random.random(len(clusters)))
    cost = random.choice([1, 3, 3, 9], len(clusters))
    return [
        {
            "hits": np.bincount(clusters, hit),
            "cost": np.bincount(clusters, cost * ~hit),
            "cases": np.array(sizes, float),
        }
        for hit in (luck < chance, other < chance + gain * (1 - chance))
    ]


def simulate(shape, name, trials):
    """How often an interval that is given covers the score, and the change; and false verdicts."""
    random, (measure, truth) = np.random.default_rng(0), MEASURES[name]
    scores, changes, verdicts = [], [], []
    for rate in RATES:
        for gain in GAINS:
            for _ in range(trials):
                first, second = draw(random, SHAPES[shape], rate, gain)
                if interval := measure.interval(first):
                    scores.append(interval[0] <= truth(rate) <= interval[1])
                change = measure.change(first, second)
                true_change = truth(rate + gain * (1 - rate)) - truth(rate)
                changes.append(change.interval[0] <= true_change <= change.interval[1])
                if not gain:
                    verdicts.append(change.p < ALPHA)
    return [float(np.mean(each)) for each in (scores, changes, verdicts)]


if __name__ == "__main__":
    rows = [[s, name, *simulate(s, name, int(sys.argv[1]))] for s in SHAPES for name in MEASURES]
    print(
        Grid(
            ["cases", "metric", "score covered", "change covered", "false verdicts"], rows
        ).render()
    )
