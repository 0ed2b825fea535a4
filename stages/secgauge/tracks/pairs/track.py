"""The pairs track, as the pipeline sees it."""

from secgauge.tracks.pairs import (
    cases,
    controls,
    curves,
    grade,
    importers,
    metrics,
    splits,
    tables,
    task,
)
from secgauge.tracks.track import Track

TRACK = Track(
    name="pairs",
    cases=cases.CASES,
    predictions=cases.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="language",
    inputs=cases.INPUTS,
    truth=["before_label", "after_label", "cwe"],
    task=task.PairsTask,
    controls=controls.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    marks=metrics.marks,
    item=["case_id", "side"],
    primary="ap",
    slices=["language", "cwe"],
    comparisons=tables.comparisons,
    compares_controls=True,
    charts=curves.charts,
    vocabulary={"outcome": grade.OUTCOMES, "pair_outcome": list(grade.PairOutcome)},
    check_together=splits.check_together,
    shown=["case_id", "side", "status", "outcome", "score", "question", "language", "cwe"],
)
