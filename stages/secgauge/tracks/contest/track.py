"""The contest track, as the pipeline sees it."""

from secgauge.tracks.contest import (
    calibrate,
    cases,
    grade,
    importers,
    judges,
    metrics,
    pages,
    predict,
)
from secgauge.tracks.track import Judging, Track

TRACK = Track(
    name="contest",
    cases=cases.CASES,
    predictions=predict.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="contest",
    inputs=["contest", "codebases"],
    truth=["truth_id", "severity", "title", "description"],
    predict=predict.predict,
    judging=Judging(
        judges.VERDICTS, judges.judge, calibrate.calibrate, judges.check, judges.needed
    ),
    controls=grade.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    detections=metrics.DETECTIONS,
    item=["contest", "truth_id"],
    vocabulary={"verdict": list(grade.Outcome), "severity": cases.SEVERITIES},
    entangled=True,
    given=["commits"],
    primary="detection_rate",
    slices=["contest", "severity", "platform", "auditor"],
    pages=pages.pages,
    reads=importers.folders,
    check=predict.check,
    shown=["case_id", "verdict", "severity", "finding_id", "title"],
)
