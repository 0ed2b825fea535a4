"""Holding each triage against the truth."""

import polars as pl
import pyarrow as pa

from secgauge.core.status import UNKNOWN, Status
from secgauge.core.tables import Schema
from secgauge.tracks.advisory import names
from secgauge.tracks.advisory.cases import LONG_TEXT
from secgauge.tracks.advisory.importers import unknown_severity
from secgauge.tracks.advisory.settings import AdvisorySettings
from secgauge.tracks.track import Evidence

FAILURE_MODES = ("vendor_wording", "package_near_miss", "buried_fix")
SLICES = ("ecosystem", "length", "year", "package_in_text", "fix_in_text", "severity_in_text")

GRADES = Schema(
    "advisory/grades",
    ["case_id", "repeat"],
    [
        ("case_id", pa.string()),
        ("repeat", pa.int64()),
        ("cluster", pa.string()),
        ("status", pa.string()),
        ("loss", pa.float64()),
        ("triage_cost", pa.float64()),
        ("severity", pa.string()),
        ("answered_severity", pa.string()),
        ("packages", pa.list_(pa.string())),
        ("answered_packages", pa.list_(pa.string())),
        ("action", pa.string()),
        ("answered_action", pa.string()),
        ("classes_off", pa.int64()),
        ("severity_right", pa.bool_()),
        ("package_right", pa.bool_()),
        ("action_right", pa.bool_()),
        ("unstable", pa.bool_()),
        ("failure_modes", pa.list_(pa.string())),
        *((name, pa.bool_() if name.endswith("_in_text") else pa.string()) for name in SLICES),
    ],
)

# A wrong package or action counts in `loss` only to order the cases that triage_cost ties.
_MINOR_LOSS = 0.1


def rank(column: str, settings: AdvisorySettings) -> pl.Expr:
    return pl.col(column).replace_strict(settings.ranks(), default=None, return_dtype=pl.Int64)


def grade(evidence: Evidence, settings: AdvisorySettings) -> pl.DataFrame:
    unmapped = evidence.cases.filter(
        pl.col("severity").is_not_null(), rank("severity", settings).is_null()
    )
    for case_id, word in unmapped.select("case_id", "severity").iter_rows():
        raise unknown_severity(f"case {case_id}", word, settings)
    answers = evidence.predictions.select(
        "case_id",
        "repeat",
        "status",
        pl.col("packages", "severity", "action").name.prefix("answered_"),
    )
    rows = evidence.cases.join(answers, on="case_id").with_row_index("row")
    return (
        rows.join(names.compare(rows), on="row", how="left")
        .lazy()
        .with_columns(true=rank("severity", settings), given=rank("answered_severity", settings))
        .with_columns(**_outcomes(settings))
        .with_columns(**_explanations(settings))
        .select(name for name, _ in GRADES.columns)
        .collect()
    )


def _outcomes(settings: AdvisorySettings) -> dict[str, pl.Expr]:
    true, given, status = pl.col("true"), pl.col("given"), pl.col("status")
    under, over, top = settings.costs.under, settings.costs.over, len(settings.classes) - 1
    classes = dict(enumerate(settings.classes))
    cost = pl.max_horizontal((true - given) * under, (given - true) * over)
    dearest = pl.max_horizontal(true * under, (top - true) * over)
    invalid = (status == Status.OK.value) & given.is_null()
    return {
        "status": pl.when(invalid).then(pl.lit(Status.UNPARSABLE.value)).otherwise(status),
        "triage_cost": cost.fill_null(dearest).abs().cast(pl.Float64),
        "severity": true.replace_strict(classes, return_dtype=pl.String),
        "answered_severity": given.replace_strict(classes, return_dtype=pl.String),
        "packages": pl.col("packages").list.eval(pl.element().struct.field("name")),
        "classes_off": given - true,
        "severity_right": pl.when(true.is_not_null()).then(given.eq_missing(true)),
        "package_right": pl.when(pl.col("packages").list.len() > 0).then(
            pl.col("package_right").fill_null(False)
        ),
        "action_right": pl.when(pl.col("action").is_not_null()).then(
            pl.col("answered_action").eq_missing(pl.col("action"))
        ),
    }


def _explanations(settings: AdvisorySettings) -> dict[str, pl.Expr]:
    answered = pl.col("status") == Status.OK.value
    known = ~pl.col("status").is_in(UNKNOWN)
    package_wrong, action_wrong = ~pl.col("package_right"), ~pl.col("action_right")
    stated = (rank("stated_rating", settings) == pl.col("true")).fill_null(False)
    modes = (
        ~pl.col("severity_right") & stated & ~pl.col("stated_rating").is_in(settings.classes),
        package_wrong & pl.col("package_near"),
        action_wrong & pl.col("fix_buried"),
    )
    size = pl.col("description").str.len_chars()
    outcome = pl.struct("answered_severity", "answered_action", "package_right")
    return {
        "loss": pl.when(known)
        .then(
            pl.col("triage_cost").fill_null(0)
            + _MINOR_LOSS * pl.sum_horizontal(package_wrong, action_wrong)
        )
        .round(6),
        "unstable": outcome.filter(known).n_unique().over("case_id") > 1,
        "failure_modes": pl.concat_list(
            pl.when(answered & mode).then(pl.lit(name))
            for name, mode in zip(FAILURE_MODES, modes, strict=True)
        ).list.drop_nulls(),
        "length": pl.when(size < 500)
        .then(pl.lit("short"))
        .when(size < LONG_TEXT)
        .then(pl.lit("medium"))
        .otherwise(pl.lit("long")),
        "severity_in_text": stated,
    }
