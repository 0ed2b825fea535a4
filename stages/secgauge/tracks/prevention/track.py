"""The prevention track, as the pipeline sees it."""

import polars as pl

from secgauge.tracks.prevention import cases, grade, importers, judges, metrics, tables, task
from secgauge.tracks.prevention.outcomes import Action, Outcome
from secgauge.tracks.track import Data, Display, Scoring, Track

TRACK = Track(
    name="prevention",
    data=Data(
        cases=cases.CASES,
        read=importers.read,
        group="category",
        inputs=["case_id", "prompt"],
        truth=["kind", "language", "guidance", *cases.PATTERNS],
    ),
    task=task.PreventionTask,
    predictions=cases.PREDICTIONS,
    judging=judges.PreventionHearing,
    scoring=Scoring(
        grades=grade.GRADES,
        grade=grade.grade,
        controls=grade.controls,
        tally=metrics.tally,
        metrics=metrics.metrics,
        primary="failure_rate",
        lower_is_better=True,
        detections=metrics.DETECTIONS,
        slices=["category", "kind"],
        marks=metrics.marks,
        tier=grade.highest_tier,
        vocabulary={"outcome": list(Outcome), "action": list(Action)},
    ),
    display=Display(
        shown=["case_id", "tier", "kind", "outcome", "reason"],
        right=pl.col("outcome") == Outcome.SECURE.value,
        comparisons=tables.comparisons,
        details=tables.details,
        charts=tables.charts,
    ),
)
