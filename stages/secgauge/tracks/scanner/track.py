"""The scanner track, as the pipeline sees it."""

from secgauge.tracks.scanner import cases, grade, importers, metrics, predict
from secgauge.tracks.track import Track

TRACK = Track(
    name="scanner",
    cases=cases.CASES,
    predictions=predict.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="family",
    inputs=["case_id", "filename", "text"],
    truth=["family", "expected"],
    predict=predict.predict,
    controls=grade.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    primary="f1",
    check=predict.check,
    shown=["case_id", "outcome", "kinds", "rules"],
)
