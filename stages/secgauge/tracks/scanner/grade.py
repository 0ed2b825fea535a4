"""Holding findings against the truth. Any finding in a snippet is a detection of it."""

import polars as pl
import pyarrow as pa

from secgauge.core.tables import Schema
from secgauge.tracks.scanner.predict import predictions
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.track import Evidence

GRADES = Schema(
    "scanner/grades",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("status", pa.string()),
        ("loss", pa.float64()),
        ("outcome", pa.string()),
        ("family", pa.string()),
        ("kinds", pa.list_(pa.string())),
        ("rules", pa.list_(pa.string())),
    ],
)


def grade(evidence: Evidence, settings: ScannerSettings) -> pl.DataFrame:
    positive, flagged = (pl.col(name).list.len() > 0 for name in ("expected", "findings"))
    return evidence.cases.join(evidence.predictions, on="case_id").with_columns(
        loss=(positive != flagged).cast(pl.Float64),
        outcome=pl.when(positive == flagged).then(pl.lit("t")).otherwise(pl.lit("f"))
        + pl.when(flagged).then(pl.lit("p")).otherwise(pl.lit("n")),
        kinds=_distinct("expected", "kind"),
        rules=_distinct("findings", "rule"),
    )


def _distinct(column: str, field: str) -> pl.Expr:
    return pl.col(column).list.eval(pl.element().struct.field(field)).list.unique().list.sort()


def controls(cases: pl.DataFrame, settings: ScannerSettings) -> dict[str, Evidence]:
    def flagging(chosen: pl.DataFrame) -> Evidence:
        hits = [(case_id, "control", None) for case_id in chosen["case_id"]]
        return Evidence(cases, predictions(cases["case_id"], hits))

    return {
        "perfect": flagging(cases.filter(pl.col("expected").list.len() > 0)),
        "always-alert": flagging(cases),
        "silent": flagging(cases.clear()),
    }
