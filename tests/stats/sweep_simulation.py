"""A seeded simulation of `secgauge sweep`, with its own schedule, ranking and verdict:

python -m tests.stats.sweep_simulation 2000
"""

import sys

import numpy as np

from secgauge.compare.verdict import Comparison, Verdict, decided
from secgauge.core.markdown import Grid
from secgauge.stats.paired import yes_no_change
from secgauge.sweep.racing import Standing, best_first, race, round_sizes

VARIANTS, CASES = 30, 2000
WORKING = CASES - round(CASES / 3)
SIZES = round_sizes(WORKING)
FIELDS = {
    "all equal": lambda random: np.full(VARIANTS, 0.7),
    **{
        f"normal, sd {sd} points": lambda random, sd=sd: random.normal(0.7, sd / 100, VARIANTS)
        for sd in (1, 2, 3, 5)
    },
    "uniform, 60% to 80%": lambda random: random.uniform(0.6, 0.8, VARIANTS),
    "one 5 points ahead": lambda random: random.permutation([0.75] + [0.7] * (VARIANTS - 1)),
}
"""Each variant's true accuracy."""
SHARED_LUCK = (0.8, 0)
"""The chance that a variant finds a case as hard as the others do. At 0 they are independent."""


def answers(random, rates, shared):
    own = random.random((VARIANTS, CASES))
    luck = np.where(random.random(own.shape) < shared, random.random(CASES), own)
    return luck < rates[:, None]


def says_better(incumbent, winner):
    change = yes_no_change(incumbent.astype(float), winner.astype(float))
    blank = Comparison("", "", "", "accuracy", False, False, {}, {}, Verdict.UNCLEAR, change)
    return decided([blank])[0].verdict is Verdict.BETTER


def once(random, field, shared):
    """The share of calls, the points lost to the full grid, and whether each says `better`."""
    rates = field(random)
    right = answers(random, rates, shared)
    asked = np.zeros(VARIANTS)

    def run(number, variants):
        asked[list(variants)] = SIZES[number]
        return {n: Standing(right[n, : SIZES[number]].mean()) for n in variants}

    winner = best_first(race(VARIANTS, len(SIZES), run, False)[-1], False)[0]
    asked[list({0, winner})] += CASES - WORKING
    of_grid = right.mean(axis=1).argmax()
    return (
        asked.sum() / right.size,
        100 * (rates[of_grid] - rates[winner]),
        says_better(right[0, WORKING:], right[winner, WORKING:]),
        says_better(right[0], right[of_grid]),
    )


def simulate(field, shared, runs):
    random = np.random.default_rng(0)
    found = np.array([once(random, FIELDS[field], shared) for _ in range(runs)])
    calls, lost, better, grid_better = found.T
    return {
        "most calls": calls.max(),
        "points lost": lost.mean(),
        "better": better.mean(),
        "grid: better": grid_better.mean(),
    }


if __name__ == "__main__":
    rows = [
        {"variants": field, "shared luck": str(shared)} | simulate(field, shared, int(sys.argv[1]))
        for shared in SHARED_LUCK
        for field in FIELDS
    ]
    print(Grid(list(rows[0]), [list(row.values()) for row in rows]).render(str))
