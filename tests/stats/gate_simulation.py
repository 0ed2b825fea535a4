"""Seeded simulations of `no_regression`, with the scanner track's metrics, guards and kinds.

python -m tests.stats.gate_simulation 400
"""

import sys

import numpy as np

from secgauge.compare.detections import Flip
from secgauge.compare.guards import Criteria, kind_guards
from secgauge.compare.verdict import Comparison, Guard, Verdict, decided
from secgauge.core.markdown import Grid
from tests.support.scans import TRACK, scanned, settings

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


def counts(fired):
    """Each case is a cluster. The last axis is a case with a truth, and then a clean one."""
    positives = np.broadcast_to([1.0, 0.0], fired.shape).ravel()
    found, alarms = fired.ravel() * positives, fired.ravel() * (1 - positives)
    return {"positives": positives, "found": found, "alarms": alarms, "fp": alarms}


def flips(old, new):
    for n, kind, clean in np.argwhere(old != new):
        how = [["lost", "found"], ["cleared", "flagged"]][clean][int(new[n, kind, clean])]
        case = f"{n}-{kind}-{clean}"
        yield Flip(how, case, case, "", (f"k{kind}",), (), None, None, 1)


def failures(kinds, change, trials):
    """How often the verdict fails the gate. The two systems share their luck on 70% of cases."""
    random, failed = np.random.default_rng(0), 0
    primary, metrics = Criteria().chosen(TRACK, settings(), scanned({"c": []}, {}, "a").cases)
    for _ in range(trials):
        luck = random.random((12, kinds, 2))
        other = np.where(random.random(luck.shape) < 0.7, luck, random.random(luck.shape))
        old, new = [luck, other] < rates(change, kinds)[:, None]
        sides = counts(old), counts(new)
        guards = [Guard(it.name, it.better == "lower", it.measure.change(*sides)) for it in metrics]
        guards += kind_guards(flips(old, new), Criteria())
        tested = {"change": primary.measure.change(*sides), "guards": guards}
        (found,) = decided(
            [Comparison("", "", "", "f1", False, False, {}, {}, Verdict.UNCLEAR, **tested)]
        )
        failed += found.verdict in (Verdict.WORSE, Verdict.MIXED)
    return failed / trials


if __name__ == "__main__":
    # A rate near 5% needs more trials than a power does.
    trials = {it: int(sys.argv[1]) // (1 if it == "equal" else 5) for it in CHANGES}
    rows = [[name, *(failures(n, it, trials[it]) for it in CHANGES)] for name, n in SHAPES.items()]
    print(Grid(["cases", *CHANGES], rows).render())
