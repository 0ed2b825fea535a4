"""The contest track's metrics."""

import polars as pl

from secgauge.stats.measures import F1, Count, Formula, Measure, Proportion, divide
from secgauge.tracks.contest.grade import Outcome
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.track import Metric

_COUNTS = {
    "exact": Outcome.EXACT,
    "partial": Outcome.PARTIAL,
    "missed": Outcome.MISSED,
    "false_positives": Outcome.FALSE_POSITIVE,
    "duplicates": Outcome.DUPLICATE,
    "informational": Outcome.INFORMATIONAL,
}


def tally(settings: ContestSettings, hopeful: bool) -> dict[str, pl.Expr]:
    counts = {name: pl.col("verdict") == outcome.value for name, outcome in _COUNTS.items()}
    truth, unknown = pl.col("truth_id").is_not_null(), pl.col("verdict") == Outcome.UNKNOWN.value
    found = counts["exact"] | (unknown & truth & hopeful)
    return counts | {
        "truths": truth,
        "found": found,
        "weight": pl.col("weight"),
        "earned": pl.col("weight") * (found + counts["partial"] * settings.weights.partial),
    }


def metrics(settings: ContestSettings, cases: pl.DataFrame) -> list[Metric]:
    """Rates are pooled over contests.

    detection_rate is exact matches over truths, and partial_rate adds the partial ones. Precision
    is exact over exact plus false positives, and F1 its harmonic mean with detection_rate.
    severity_weighted is the weight earned over the weight of all truths.
    """
    of_truths: dict[str, Measure] = {
        "detection_rate": Proportion(["found"], ["truths"]),
        "partial_rate": Proportion(["found", "partial"], ["truths"]),
        "severity_weighted": Formula(["earned", "weight"], divide),
    }
    # A missing audit could hold any number of false positives, so these have no bounds.
    of_findings = {
        "precision": Proportion(["found"], ["found", "false_positives"]),
        "f1": F1(["found"], ["truths", "false_positives"]),
    }
    # A false positive has only the severity that its auditor claims.
    whole = ["contest", "platform"]
    return [
        *(Metric(name, rate, headline=True, bounded=True) for name, rate in of_truths.items()),
        *(Metric(name, rate, headline=True, slices=whole) for name, rate in of_findings.items()),
        *(Metric(name, Count(name), headline=True) for name in _COUNTS),
    ]
