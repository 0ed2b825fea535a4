"""Holding findings against the truth, by the case or by the finding."""

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.status import UNKNOWN, UNUSABLE, Status
from secgauge.core.tables import Schema
from secgauge.tracks.scanner.cases import IN_CODE, Matching
from secgauge.tracks.scanner.entries import Outcome as Outcome
from secgauge.tracks.scanner.entries import entries_of
from secgauge.tracks.scanner.importers import family_named
from secgauge.tracks.scanner.rules import Matcher
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.scanner.suite_rules import SUITE_RULES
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
        ("file", pa.string()),
        ("line", pa.int64()),
        ("package", pa.string()),
        ("rules", pa.list_(pa.string())),
        ("safe", pa.bool_()),
        ("only_listed", pa.bool_()),
        ("category", pa.string()),
        ("flaw", pa.string()),
    ],
)


def unit_of(cases: pl.DataFrame, settings: ScannerSettings) -> str:
    units = {name: family_named(name, settings).unit for name in sorted(set(cases["family"]))}
    if len(set(units.values())) > 1:
        listed = ", ".join(f"{name} by the {unit}" for name, unit in units.items())
        raise BadInput(f"these cannot be scored together: {listed}; choose with `only`")
    return next(iter(units.values()))


def grade(evidence: Evidence, settings: ScannerSettings) -> pl.DataFrame:
    """An unusable answer misses all that there is to find, and raises a false alarm if one can."""
    answers = evidence.predictions.select("case_id", "repeat", "status", "findings", "unread")
    lines = pl.col("text").str.strip_chars_end("\n").str.count_matches("\n", literal=True) + 1
    cases = evidence.cases.with_columns(in_code=IN_CODE, text_lines=lines)
    joined = cases.drop("text", "project").join(answers, on="case_id")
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
        **dict.fromkeys(("file", "package", "category", "flaw"), pl.lit(None, pl.String)),
        **dict.fromkeys(("safe", "only_listed"), pl.lit(None, pl.Boolean)),
        rules=distinct("findings", "rule"),
    ).select(name for name, _ in GRADES.columns if name != "loss")


def _by_finding(joined: pl.DataFrame, settings: ScannerSettings) -> pl.DataFrame:
    cases = joined.to_dicts()
    matcher = Matcher(settings, (truth for case in cases for truth in case["expected"]))
    fixed = {place["flaw"] for case in cases for place in case["safe"] or ()}
    rows = []
    for case in cases:
        rule = SUITE_RULES.get(case["matching"], entries_of)
        entries = list(rule(case, matcher, settings.families[case["family"]].tolerance))
        # An OWASP test is one verdict, which an unusable answer already gets wrong.
        if case["status"] in UNUSABLE and case["matching"] != Matching.OWASP:
            entries.append({"outcome": Outcome.FP})
        common = {key: case[key] for key in ("case_id", "repeat", "cluster", "status", "family")}
        common |= {"positive": False, "kind": [], "rules": []}
        # RealVuln's own rule takes a report as it stands.
        unread = () if case["matching"] == Matching.REALVULN else case["unread"] or ()
        for number, entry in enumerate(entries or [{"outcome": Outcome.CLEAN}]):
            is_unread = entry.get("file") in unread or (unread and not entries)
            skipped = {"status": Status.SKIPPED} if is_unread else {}
            # `limit` or `exclude` may have left out the case with the fix.
            flaw = entry.get("flaw") if entry.get("flaw") in fixed else None
            rows.append(common | entry | {"entry": number, "flaw": flaw} | skipped)
    return GRADES.frame(rows)
