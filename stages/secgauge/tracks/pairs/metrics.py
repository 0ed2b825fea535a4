"""The pairs track's metrics. All but those of pairs count sides."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from secgauge.core.status import Status
from secgauge.stats.measures import F1, Count, Figure, Formula, Measure, Proportion, Ranking, divide
from secgauge.stats.ranking import average_precision, miss_rate, roc_auc
from secgauge.tracks.pairs.grade import OUTCOMES, PairOutcome, other_side
from secgauge.tracks.pairs.settings import PairsSettings
from secgauge.tracks.track import Detections, Metric

DETECTIONS = Detections(
    truth=pl.col("positive"),
    kinds=pl.col("cwe"),
    false_alarm=pl.col("outcome") == "fp",
    file="path",
)

BINS = 10
_GAPS = [f"gap_{number}" for number in range(BINS)]
_NEARLY_ALL = 0.98
_GUARDS = ("ap", "precision", "recall", "f1", "pair_order", "false_alarm_rate")

_positive = pl.col("positive")
_unanswered = pl.col("status") != Status.OK.value


def ranked_score(best_case: bool = False) -> pl.Expr:
    """A side with no answer ranks beyond all others, at the wrong end unless `best_case`."""
    return pl.col("score").fill_null(pl.when(_positive == best_case).then(2.0).otherwise(-1.0))


def score_bin(score: pl.Expr) -> pl.Expr:
    """Each bin holds its upper edge, as a floor does."""
    return pl.sum_horizontal(score > number / BINS for number in range(1, BINS))


def tally(settings: PairsSettings, best_case: bool) -> dict[str, pl.Expr]:
    alert = pl.col("alert").fill_null(_positive == best_case)
    chance = ranked_score(best_case).clip(0, 1)
    gap = chance - _positive.cast(pl.Float64)
    ordered, first = pl.col("ordered"), (pl.col("repeat") == 0) & (pl.col("side") == "before")
    if best_case:
        ordered |= (_unanswered | other_side(_unanswered)) & ordered.is_not_null()
    case, loss = pl.col("case_id"), pl.col("loss")
    changed = loss.min().over(case, "side") != loss.max().over(case, "side")
    return {
        **{name: pl.col("outcome") == name for name in OUTCOMES},
        **{name.value: pl.col("pair_outcome") == name.value for name in PairOutcome},
        **{name: pl.when(score_bin(chance) == n).then(gap) for n, name in enumerate(_GAPS)},
        "score": ranked_score(best_case),
        "sides": _positive.is_not_null(),
        "positives": _positive,
        "negatives": ~_positive,
        "found": alert & _positive,
        "alarms": alert & ~_positive,
        "eligible": ordered.is_not_null(),
        "ordered": ordered,
        "squared_gap": gap**2,
        "same_sides": first & pl.col("same_sides"),
        "unstable": first & case.is_in(case.filter(changed).implode()),
    }


def metrics(settings: PairsSettings, cases: pl.DataFrame) -> list[Metric]:
    """Pair order is over the pairs with one faulty and one clean side, and a tie earns nothing.

    Calibration error is the mean gap between score and truth in ten bins of equal width, weighted
    by their sizes (Naeini and others, 2015).
    """
    ranking = partial(Ranking, "score", "positives")
    youden = Formula(
        ["found", "positives", "alarms", "negatives"],
        lambda found, positives, alarms, negatives: (
            divide(found, positives) - divide(alarms, negatives)
        ),
    )
    headline: dict[str, Measure] = {
        "ap": ranking(average_precision),
        "precision": Proportion(["found"], ["found", "alarms"]),
        "recall": Proportion(["found"], ["positives"]),
        "f1": F1(["found"], ["positives", "alarms"]),
        "pair_order": Proportion(["ordered"], ["eligible"]),
        "roc_auc": ranking(roc_auc),
        "youden_j": youden,
    }
    further: dict[str, Measure] = {
        "false_alarm_rate": Proportion(["alarms"], ["negatives"]),
        "miss_rate": ranking(partial(miss_rate, false_alarms=settings.false_alarm_rate)),
        "brier": Proportion(["squared_gap"], ["sides"]),
    }
    error = Figure(["sides", *_GAPS], lambda sides, *gaps: divide(np.abs(gaps).sum(axis=0), sides))
    counts = ("tn", "eligible", *map(str, PairOutcome), "same_sides", "unstable")
    return [
        *(
            Metric(name, it, headline=True, bounded=True, better="higher", guard=name in _GUARDS)
            for name, it in headline.items()
        ),
        Metric("tp", Count("tp"), headline=True, better="higher"),
        *(Metric(name, Count(name), headline=True, better="lower") for name in ("fp", "fn")),
        *(
            Metric(name, it, bounded=True, better="lower", guard=name in _GUARDS)
            for name, it in further.items()
        ),
        Metric("calibration_error", error, better="lower"),
        *(Metric(name, Count(name)) for name in counts),
    ]


def marks(values: Mapping[str, Any], grades: pl.DataFrame) -> Iterator[str]:
    """Always alerting has a Youden's J of 0, as has any alert that ignores the code."""
    if not values:
        return
    if all((values[rate] or 0) >= _NEARLY_ALL for rate in ("recall", "false_alarm_rate")):
        yield "always-alert"
    elif (youden := values["youden_j"]) is not None:
        low = values["youden_j_ci_low"]
        if (youden if low is None else low) <= 0:
            yield "uninformative"
