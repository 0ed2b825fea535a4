"""The contest track's metrics."""

import polars as pl

from secgauge.core.status import Status
from secgauge.stats.measures import F1, Count, Formula, Measure, Proportion, divide
from secgauge.tracks.contest.grade import Outcome
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.track import Better, Detections, Metric

DETECTIONS = Detections(
    truth=pl.col("truth_id").is_not_null(),
    # A false positive has only the severity that its auditor claims.
    kinds=pl.concat_list(pl.when(pl.col("truth_id").is_not_null()).then("severity")),
    false_alarm=pl.col("verdict") == Outcome.FALSE_POSITIVE.value,
)

_COUNTS = {
    "exact": Outcome.EXACT,
    "partial": Outcome.PARTIAL,
    "missed": Outcome.MISSED,
    "false_positives": Outcome.FALSE_POSITIVE,
    "duplicates": Outcome.DUPLICATE,
    "informational": Outcome.INFORMATIONAL,
}
_BETTER: dict[str, Better] = {
    "exact": "higher",
    "missed": "lower",
    "false_positives": "lower",
    "duplicates": "lower",
}


def tally(settings: ContestSettings, best_case: bool) -> dict[str, pl.Expr]:
    counts = {name: pl.col("verdict") == outcome.value for name, outcome in _COUNTS.items()}
    truth = pl.col("truth_id").is_not_null()
    found = counts["exact"] | (truth & (pl.col("status") != Status.OK.value) & best_case)
    half_found = counts["partial"] & ~found
    return counts | {
        "truths": truth,
        "found": found,
        "half_found": half_found,
        "weight": pl.col("weight"),
        "earned": pl.col("weight") * (found + half_found * settings.weights.partial),
    }


def metrics(settings: ContestSettings, cases: pl.DataFrame) -> list[Metric]:
    """Rates are pooled over contests.

    detection_rate is exact matches over truths, and partial_rate adds the partial ones. Precision
    is exact over exact plus false positives, and F1 its harmonic mean with detection_rate.
    severity_weighted is the weight earned over the weight of all truths.
    """
    of_truths: dict[str, Measure] = {
        "detection_rate": Proportion(["found"], ["truths"]),
        "partial_rate": Proportion(["found", "half_found"], ["truths"]),
        "severity_weighted": Formula(["earned", "weight"], divide),
    }
    # A missing audit could hold any number of false positives, so these have no bounds.
    precision = Proportion(["found"], ["found", "false_positives"])
    f1 = F1(["found"], ["truths", "false_positives"])
    # A false positive has only the severity that its auditor claims, and a miss has no auditor.
    whole, truths = ["contest", "platform"], ["contest", "platform", "severity"]
    return [
        *(
            Metric(
                name, rate, headline=True, bounded=True, slices=truths, better="higher", guard=True
            )
            for name, rate in of_truths.items()
        ),
        Metric(
            "precision",
            precision,
            headline=True,
            slices=[*whole, "auditor"],
            better="higher",
            guard=True,
        ),
        Metric("f1", f1, headline=True, slices=whole, better="higher", guard=True),
        *(
            Metric(
                name,
                Count(name),
                headline=True,
                slices=truths if name == "missed" else None,
                better=_BETTER.get(name),
                guard=name == "false_positives",
            )
            for name in _COUNTS
        ),
    ]
