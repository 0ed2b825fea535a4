"""How well a judge agrees with labels on a yes-or-no question."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from secgauge.stats.intervals import Array
from secgauge.stats.measures import Formula, Proportion, divide

_CELLS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Compared:
    cluster: str
    labelled: bool
    judged: bool | None
    """None where the judge gave no verdict."""


def _kappa(tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
    """Cohen's (1960) kappa."""
    return divide(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def agreement(compared: Sequence[Compared]) -> dict[str, float | None]:
    """Over what the judge decided; `ungraded` counts the rest."""
    decided = [each for each in compared if each.judged is not None]
    clusters = {name: n for n, name in enumerate(sorted({each.cluster for each in decided}))}
    matrix = np.zeros((len(_CELLS), len(clusters)))
    for each in decided:
        matrix[2 * (not each.judged) + (not each.labelled), clusters[each.cluster]] += 1
    counts = dict(zip(_CELLS, matrix, strict=True))
    values: dict[str, float | None] = {
        "labelled": len(compared),
        "ungraded": len(compared) - len(decided),
        **{name: int(column.sum()) for name, column in counts.items()},
    }
    measures: dict[str, Proportion | Formula] = {
        "sensitivity": Proportion(["tp"], ["tp", "fn"]),
        "specificity": Proportion(["tn"], ["tn", "fp"]),
        "kappa": Formula(_CELLS, _kappa),
    }
    for name, measure in measures.items():
        low, high = measure.interval(counts) or (None, None)
        values |= {name: measure.value(counts), f"{name}_ci_low": low, f"{name}_ci_high": high}
    return values
