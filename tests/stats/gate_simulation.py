"""Seeded simulations of the whole default gate, on a scanner that is not deterministic.

python -m tests.stats.gate_simulation 200
"""

import sys

import numpy as np

from secgauge.core.markdown import Grid
from tests.support.scans import assessed, scanned, settings

SHAPES = {"120 cases, 5 kinds": 5, "480 cases, 20 kinds": 20}
"""Each kind has 12 cases with a truth, and 12 clean ones."""
CHANGES = ("equal", "one kind lost, one gained", "more found, more false alarms", "fewer found")


def rates(change, kinds):
    """For each side and kind, the chance to find a truth and to flag a clean case."""
    found, flagged = np.full((2, kinds), 0.7), np.full((2, kinds), 0.1)
    if change == "one kind lost, one gained":
        found[:, :2] = [[1, 0], [0, 1]]
    elif change == "more found, more false alarms":
        found[1], flagged[1] = 0.9, 0.3
    elif change == "fewer found":
        found[1] = 0.6
    return np.stack([found, flagged], axis=2)


def failures(kinds, change, trials):
    """How often the gate fails. The two systems share their luck on 70% of the cases."""
    random, params, failed = np.random.default_rng(0), settings(deterministic=False), 0
    places = list(np.ndindex(12, kinds, 2))
    truths = {
        f"{n}-{kind}-{clean}": [] if clean else [(f"k{kind}", 1)] for n, kind, clean in places
    }
    for _ in range(trials):
        luck = random.random((12, kinds, 2))
        other = np.where(random.random(luck.shape) < 0.7, luck, random.random(luck.shape))
        sides = []
        for version, fired in zip("ab", [luck, other] < rates(change, kinds)[:, None], strict=True):
            findings = {
                name: [(f"k{place[1]}", 1)]
                for name, place in zip(truths, places, strict=True)
                if fired[place]
            }
            sides.append(scanned(truths, findings, version, params))
        failed += assessed(*sides).failed
    return failed / trials


if __name__ == "__main__":
    # A rate near 5% needs more trials than a power does.
    trials = {it: int(sys.argv[1]) // (1 if it == "equal" else 5) for it in CHANGES}
    rows = [[name, *(failures(n, it, trials[it]) for it in CHANGES)] for name, n in SHAPES.items()]
    print(Grid(["cases", *CHANGES], rows).render())
