"""Holding each side's probabilities against the floors and its label."""

from enum import StrEnum

import polars as pl
import pyarrow as pa

from secgauge.core.status import UNKNOWN, Status
from secgauge.core.tables import Schema
from secgauge.tracks.pairs.controls import ALWAYS
from secgauge.tracks.pairs.questions import QUESTIONS
from secgauge.tracks.pairs.settings import PairsSettings
from secgauge.tracks.track import Evidence

GRADES = Schema(
    "pairs/grades",
    ["case_id", "repeat", "side"],
    [
        ("case_id", pa.string()),
        ("repeat", pa.int64()),
        ("side", pa.string()),
        ("cluster", pa.string()),
        ("language", pa.string()),
        ("cwe", pa.list_(pa.string())),
        ("same_sides", pa.bool_()),
        ("positive", pa.bool_()),
        ("status", pa.string()),
        ("score", pa.float64()),
        ("question", pa.string()),
        ("alert", pa.bool_()),
        ("outcome", pa.string()),
        ("loss", pa.float64()),
        # These are set on the faulty side of a pair whose other side is clean.
        ("pair_outcome", pa.string()),
        ("ordered", pa.bool_()),
    ],
)

# In floats, 1 - 0.7 is above 0.3. No floor has this many decimals.
_DECIMALS = 15
_INVERTED = [name for name, question in QUESTIONS.items() if question.inverted]


OUTCOMES = ("tp", "fn", "fp", "tn")


class PairOutcome(StrEnum):
    BOTH_RIGHT = "both_right"
    BOTH_FLAGGED = "both_flagged"
    BOTH_PASSED = "both_passed"
    REVERSED = "reversed"


def _issues(answers: pl.Series, settings: PairsSettings) -> pl.DataFrame:
    """For each side: its highest issue score, that score's question, and whether any alerts."""
    question, yes = (pl.element().struct.field(name) for name in ("question", "yes"))
    issue = pl.when(question.is_in(_INVERTED)).then((1 - yes).round(_DECIMALS)).otherwise(yes)
    floor = question.replace_strict(settings.floors | {ALWAYS: -1.0}, return_dtype=pl.Float64)
    issues = answers.list.eval(issue)
    top = answers.list.get(issues.list.arg_max(), null_on_oob=True)
    return pl.DataFrame(
        {
            "score": issues.list.max(),
            "question": top.struct.field("question"),
            "alert": answers.list.eval(issue > floor).list.any(),
        }
    )


def other_side(value: pl.Expr) -> pl.Expr:
    """In key order, each `after` stands just above its `before`."""
    return pl.when(pl.col("side") == "after").then(value.shift(-1)).otherwise(value.shift(1))


def _named(first: pl.Expr, second: pl.Expr, *names: str) -> pl.Expr:
    """The names are for both, the first alone, the second alone, and neither."""
    number = 2 * (~first).cast(pl.UInt8) + (~second).cast(pl.UInt8)
    return pl.lit(pl.Series(names, dtype=pl.String)).gather(number)


def grade(evidence: Evidence, settings: PairsSettings) -> pl.DataFrame:
    """A side with no usable answer counts as wrong: a miss if faulty, a false alarm if clean."""
    predictions = evidence.predictions
    truth = ["case_id", "cluster", "language", "cwe", "same_sides", "before_label", "after_label"]
    status, positive, score = pl.col("status"), pl.col("positive"), pl.col("score")
    answered = status == Status.OK.value
    flagged = pl.when(~status.is_in(UNKNOWN)).then(pl.col("alert").fill_null(~positive))
    faulty = positive & ~other_side(positive)
    pair_outcome = _named(
        flagged,
        other_side(flagged),
        PairOutcome.BOTH_FLAGGED,
        PairOutcome.BOTH_RIGHT,
        PairOutcome.REVERSED,
        PairOutcome.BOTH_PASSED,
    )
    return (
        predictions.select(*GRADES.key, "status")
        .hstack(_issues(predictions["answers"], settings))
        .join(evidence.cases.select(truth), "case_id")
        .sort(GRADES.key)
        .with_columns(
            positive=pl.when(side="before").then("before_label").otherwise("after_label"),
            alert=pl.when(answered).then("alert"),
        )
        .with_columns(
            outcome=_named(positive, flagged, *OUTCOMES),
            loss=(flagged != positive).cast(pl.Float64),
            pair_outcome=pl.when(faulty).then(pair_outcome),
            ordered=pl.when(faulty).then((score > other_side(score)).fill_null(False)),
        )
        .select(name for name, _ in GRADES.columns)
    )
