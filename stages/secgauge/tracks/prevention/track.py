"""The prevention track, as the pipeline sees it."""

from secgauge.tracks.prevention import cases, grade, importers, judges, metrics, tables, task
from secgauge.tracks.prevention.outcomes import Action, Outcome
from secgauge.tracks.track import Track

TRACK = Track(
    name="prevention",
    cases=cases.CASES,
    predictions=cases.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="category",
    inputs=["case_id", "prompt"],
    truth=["kind", "language", "guidance", *cases.PATTERNS],
    task=task.PreventionTask,
    judging=judges.PreventionHearing,
    controls=grade.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    marks=metrics.marks,
    tier=grade.highest_tier,
    primary="failure_rate",
    lower_is_better=True,
    slices=["category", "kind"],
    comparisons=tables.comparisons,
    details=tables.details,
    charts=tables.charts,
    vocabulary={"outcome": list(Outcome), "action": list(Action)},
    shown=["case_id", "tier", "kind", "outcome", "reason"],
)
