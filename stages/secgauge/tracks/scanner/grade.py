"""Holding findings against the truth, by the case or by the finding."""

from collections.abc import Iterator
from enum import StrEnum

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.status import UNKNOWN, UNUSABLE, Status
from secgauge.core.tables import Row, Schema
from secgauge.stats.matching import best_matching
from secgauge.tracks.scanner.importers import family_named
from secgauge.tracks.scanner.rules import Matcher, near
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.scanner.vocabulary import check_vocabulary
from secgauge.tracks.track import Evidence

GRADES = Schema(
    "scanner/grades",
    ["case_id", "repeat", "entry"],
    [
        ("case_id", pa.string()),
        ("repeat", pa.int64()),
        ("entry", pa.int64()),
        ("cluster", pa.string()),
        ("status", pa.string()),
        ("loss", pa.float64()),
        ("family", pa.string()),
        ("positive", pa.bool_()),
        ("outcome", pa.string()),
        ("kind", pa.list_(pa.string())),
        ("line", pa.int64()),
        ("package", pa.string()),
        ("rules", pa.list_(pa.string())),
    ],
)


class Outcome(StrEnum):
    TP = "tp"
    FP = "fp"
    FN = "fn"
    TN = "tn"
    CLEAN = "clean"
    """Under the finding unit, a case with nothing to find in which nothing was found."""
    DUPLICATE = "duplicate"
    """A finding on a truth that another finding took."""
    OUT_OF_SCOPE = "out_of_scope"
    UNANSWERED = "unanswered"
    """Neither an alarm nor a pass: the answer is unknown, or the scanner skipped a clean file."""


def unit_of(cases: pl.DataFrame, settings: ScannerSettings) -> str:
    units = {name: family_named(name, settings).unit for name in sorted(set(cases["family"]))}
    if len(set(units.values())) > 1:
        listed = ", ".join(f"{name} by the {unit}" for name, unit in units.items())
        raise BadInput(f"these cannot be scored together: {listed}; choose with `only`")
    return next(iter(units.values()))


def grade(evidence: Evidence, settings: ScannerSettings) -> pl.DataFrame:
    """An unusable answer misses all that there is to find, and raises a false alarm if one can."""
    answers = evidence.predictions.select("case_id", "repeat", "status", "findings")
    joined = evidence.cases.drop("text").join(answers, on="case_id")
    if unit_of(evidence.cases, settings) == "case":
        grades = _by_case(joined)
    else:
        check_vocabulary(evidence, settings)
        grades = _by_finding(joined, settings)
    outcome, unknown = pl.col("outcome"), pl.col("status").is_in(UNKNOWN)
    failed = (pl.col("status") != Status.OK.value) & (outcome != Outcome.TP.value)
    outcome_of_failure = (
        pl.when(pl.col("positive") & ~unknown)
        .then(pl.lit(Outcome.FN.value))
        .when(pl.col("status").is_in(UNUSABLE))
        .then(pl.lit(Outcome.FP.value))
        .otherwise(pl.lit(Outcome.UNANSWERED.value))
    )
    return grades.with_columns(
        outcome=pl.when(failed).then(outcome_of_failure).otherwise(outcome),
        loss=pl.when(~unknown)
        .then(failed | outcome.is_in([Outcome.FP, Outcome.FN]))
        .cast(pl.Float64),
    )


def _by_case(joined: pl.DataFrame) -> pl.DataFrame:
    """Any finding in a case is a detection of it."""
    positive, flagged = (pl.col(name).list.len() > 0 for name in ("expected", "findings"))

    def distinct(column: str, field: str) -> pl.Expr:
        return pl.col(column).list.eval(pl.element().struct.field(field)).list.unique().list.sort()

    return joined.with_columns(
        entry=pl.lit(0, pl.Int64),
        positive=positive,
        outcome=pl.when(positive == flagged).then(pl.lit("t")).otherwise(pl.lit("f"))
        + pl.when(flagged).then(pl.lit("p")).otherwise(pl.lit("n")),
        kind=distinct("expected", "kind"),
        line=pl.lit(None, pl.Int64),
        package=pl.lit(None, pl.String),
        rules=distinct("findings", "rule"),
    ).select(name for name, _ in GRADES.columns if name != "loss")


def _by_finding(joined: pl.DataFrame, settings: ScannerSettings) -> pl.DataFrame:
    cases = joined.to_dicts()
    matcher = Matcher(settings, (truth for case in cases for truth in case["expected"]))
    rows = []
    for case in cases:
        entries = list(_entries(case, matcher, settings.families[case["family"]].tolerance))
        if case["status"] in UNUSABLE:
            entries.append({"outcome": Outcome.FP})
        for number, entry in enumerate(entries or [{"outcome": Outcome.CLEAN}]):
            rows.append(
                case | {"entry": number, "positive": False, "kind": [], "rules": []} | entry
            )
    return GRADES.frame(rows)


def _entries(case: Row, matcher: Matcher, tolerance: int) -> Iterator[Row]:
    """One for each truth, and one for each finding that no truth took."""
    truths, findings = case["expected"], case["findings"]
    fits = {
        (t, f): 1
        for t, truth in enumerate(truths)
        for f, finding in enumerate(findings)
        if near(finding, truth, tolerance) and matcher.same(finding, truth)
    }
    taken = dict(best_matching(fits))
    for t, truth in enumerate(truths):
        yield truth | {
            "positive": True,
            "kind": [truth["kind"]],
            "outcome": Outcome.TP if t in taken else Outcome.FN,
            "rules": [findings[taken[t]]["rule"]] if t in taken else [],
        }
    fitting, used = {f for _, f in fits}, set(taken.values())
    for f, finding in enumerate(findings):
        if f not in used:
            kind = matcher.labelled_kind(finding, case["scope"])
            outcome = (
                Outcome.DUPLICATE if f in fitting else Outcome.FP if kind else Outcome.OUT_OF_SCOPE
            )
            yield finding | {
                "outcome": outcome,
                "kind": [kind] if kind else [],
                "rules": [finding["rule"]],
            }
