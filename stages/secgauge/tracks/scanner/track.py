"""The scanner track, as the pipeline sees it."""

from secgauge.tracks.scanner import cases, controls, grade, importers, metrics, task
from secgauge.tracks.track import Track

TRACK = Track(
    name="scanner",
    cases=cases.CASES,
    predictions=cases.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="family",
    claims=task.claims,
    files=task.files,
    inputs=["case_id", "family", "filename", "text"],
    truth=["expected", "scope"],
    task=task.ScannerTask,
    controls=controls.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    item=["case_id", "positive", "kind", "line", "package"],
    secret=["text", "prompt", "answer", "reasoning"],
    vocabulary={"outcome": list(grade.Outcome)},
    primary="f1",
    slices=["family", "kind"],
    comparisons=metrics.comparisons,
    shown=["case_id", "status", "outcome", "kind", "line", "package", "rules"],
)
