"""The contest track, as the pipeline sees it."""

from secgauge.findings.audits import SEVERITIES
from secgauge.tracks.contest import (
    cases,
    grade,
    importers,
    judges,
    metrics,
    pages,
    task,
)
from secgauge.tracks.track import Track

TRACK = Track(
    name="contest",
    cases=cases.CASES,
    predictions=cases.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="contest",
    inputs=["contest", "codebases"],
    truth=["truth_id", "severity", "title", "description"],
    task=task.ContestTask,
    judging=judges.ContestHearing,
    controls=grade.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    item=["contest", "truth_id"],
    vocabulary={"verdict": list(grade.Outcome), "severity": SEVERITIES},
    entangled=True,
    given=["commits"],
    primary="detection_rate",
    slices=["contest", "severity", "platform", "auditor"],
    pages=pages.pages,
    reads=importers.folders,
    shown=["case_id", "verdict", "severity", "finding_id", "title"],
)
