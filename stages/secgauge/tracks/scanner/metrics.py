"""The scanner track's metrics."""

import polars as pl

from secgauge.stats.measures import F1, Count, Proportion
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.track import Metric

_OUTCOMES = ("tp", "fp", "fn", "tn")


def tally(settings: ScannerSettings, hopeful: bool) -> dict[str, pl.Expr]:
    return {outcome: pl.col("outcome") == outcome for outcome in _OUTCOMES}


def metrics(settings: ScannerSettings) -> list[Metric]:
    """Counted per case. Precision is over the flagged cases, and recall over the positive ones."""
    measures = {
        "f1": F1(["tp"], ["tp", "fp", "fn"]),
        "precision": Proportion(["tp"], ["tp", "fp"]),
        "recall": Proportion(["tp"], ["tp", "fn"]),
    }
    return [
        *(Metric(name, measure, headline=True) for name, measure in measures.items()),
        *(Metric(outcome, Count(outcome), headline=True) for outcome in _OUTCOMES),
    ]
