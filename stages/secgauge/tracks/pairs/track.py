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
from secgauge.tracks.track import Data, Display, Scoring, Track

TRACK = Track(
    name="pairs",
    data=Data(
        cases=cases.CASES,
        read=importers.read,
        group="language",
        inputs=cases.INPUTS,
        truth=["before_label", "after_label", "cwe"],
        reads_split=True,
        check_together=splits.check_together,
    ),
    task=task.PairsTask,
    predictions=cases.PREDICTIONS,
    scoring=Scoring(
        grades=grade.GRADES,
        grade=grade.grade,
        controls=controls.controls,
        tally=metrics.tally,
        metrics=metrics.metrics,
        primary="ap",
        detections=metrics.DETECTIONS,
        item=["case_id", "side"],
        slices=["language", "cwe"],
        marks=metrics.marks,
        vocabulary={"outcome": grade.OUTCOMES, "pair_outcome": list(grade.PairOutcome)},
    ),
    display=Display(
        shown=["case_id", "side", "status", "outcome", "score", "question", "language", "cwe"],
        comparisons=tables.comparisons,
        compares_controls=True,
        charts=curves.charts,
    ),
)
