"""Trivial triagers, which a real one must beat."""

import polars as pl

from secgauge.core.status import Status
from secgauge.tracks.advisory.grade import rank
from secgauge.tracks.advisory.settings import AdvisorySettings
from secgauge.tracks.advisory.truth import ACTIONS
from secgauge.tracks.track import Evidence


def controls(cases: pl.DataFrame, settings: AdvisorySettings) -> dict[str, Evidence]:
    """`cheapest` always gives the class with the lowest triage cost on this dataset."""
    classes, costs = settings.classes, settings.costs
    ranks = cases.select(rank("severity", settings)).to_series()
    sizes = [int((ranks == each).sum()) for each in range(len(classes))]
    totals = [
        sum(
            n * max((true - i) * costs.under, (i - true) * costs.over)
            for true, n in enumerate(sizes)
        )
        for i in range(len(classes))
    ]
    usual_action = max(ACTIONS, key=lambda action: int((cases["action"] == action).sum()))
    no_package = pl.lit([], pl.List(pl.String))

    def answering(packages: pl.Expr, severity: pl.Expr, action: pl.Expr) -> Evidence:
        predictions = cases.select(
            "case_id",
            repeat=pl.lit(0, pl.Int64),
            status=pl.lit(Status.OK.value),
            packages=packages,
            severity=severity,
            action=action,
        )
        return Evidence(cases, predictions)

    def always(severity: str) -> Evidence:
        return answering(no_package, pl.lit(severity), pl.lit(usual_action))

    return {
        "perfect": answering(
            pl.col("packages").list.head(1).list.eval(pl.element().struct.field("name")),
            pl.col("severity").fill_null(classes[0]),
            pl.col("action"),
        ),
        "majority": always(classes[sizes.index(max(sizes))]),
        "cheapest": always(classes[totals.index(min(totals))]),
        "always-alert": always(classes[-1]),
    }
