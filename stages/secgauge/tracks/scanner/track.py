"""The scanner track, as the pipeline sees it."""

from secgauge.tracks.scanner import cases, controls, grade, importers, metrics, task
from secgauge.tracks.track import Data, Display, Scoring, Track

TRACK = Track(
    name="scanner",
    data=Data(
        cases=cases.CASES,
        read=importers.read,
        group="family",
        inputs=["case_id", "family", "filename", "text", "project", "address"],
        truth=["expected", "scope", "safe", "ignored", "incomplete", "own_scope", "matching"],
        folders=importers.folders,
        addresses=["address"],
        optional_fields=cases.OPTIONAL_FIELDS,
        claims=task.claims,
        files=task.files,
    ),
    task=task.ScannerTask,
    predictions=cases.PREDICTIONS,
    scoring=Scoring(
        grades=grade.GRADES,
        grade=grade.grade,
        controls=controls.controls,
        tally=metrics.tally,
        metrics=metrics.metrics,
        primary="f1",
        detections=metrics.DETECTIONS,
        item=["case_id", "positive", "kind", "file", "line", "package"],
        slices=["family", "kind"],
        vocabulary={"outcome": list(grade.Outcome)},
    ),
    display=Display(
        shown=["case_id", "status", "outcome", "kind", "file", "line", "package", "rules"],
        secret=["text", "project", "prompt", "answer", "reasoning"],
        comparisons=metrics.comparisons,
    ),
)
