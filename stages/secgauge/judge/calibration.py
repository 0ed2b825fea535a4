"""How well a judge agrees with labels on a yes-or-no question."""

from collections.abc import Hashable, Mapping

import numpy as np
import polars as pl

from secgauge.judge.hearing import Hearing
from secgauge.judge.judges import Judge
from secgauge.stats.intervals import Array
from secgauge.stats.measures import Formula, Proportion, divide

_CELLS = ("tp", "fp", "fn", "tn")


def _kappa(tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
    """Cohen's (1960) kappa."""
    return divide(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def calibrate(judge: Judge, hearing: Hearing, right: pl.DataFrame) -> dict[str, float | None]:
    """Hold a judge's verdicts on a hearing against the `right` ones."""
    said = judge.decide(hearing).frame
    judged = {key: positive for key, (_, positive) in hearing.positives(said).items()}
    found = agreement(hearing.positives(right), judged)
    return found | hearing.further_agreement(right, said)


def agreement(
    labelled: Mapping[Hashable, tuple[str, bool]], judged: Mapping[Hashable, bool]
) -> dict[str, float | None]:
    """Over what the judge decided; `ungraded` counts the rest. A label comes with its cluster."""
    decided = [(*labelled[key], judged[key]) for key in labelled if key in judged]
    clusters = {name: n for n, name in enumerate(sorted({each[0] for each in decided}))}
    matrix = np.zeros((len(_CELLS), len(clusters)))
    for cluster, label, verdict in decided:
        matrix[2 * (not verdict) + (not label), clusters[cluster]] += 1
    counts = dict(zip(_CELLS, matrix, strict=True))
    values: dict[str, float | None] = {
        "labelled": len(labelled),
        "ungraded": len(labelled) - len(decided),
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
