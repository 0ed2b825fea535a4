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
from secgauge.tracks.track import Data, Display, Scoring, Track

TRACK = Track(
    name="contest",
    data=Data(
        cases=cases.CASES,
        read=importers.read,
        group="contest",
        inputs=["contest", "codebases"],
        truth=["truth_id", "severity", "title", "description", "file", "line", "end_line"],
        optional_fields=["file", "line", "end_line"],
        folders=importers.folders,
    ),
    task=task.ContestTask,
    predictions=cases.PREDICTIONS,
    judging=judges.ContestHearing,
    scoring=Scoring(
        grades=grade.GRADES,
        grade=grade.grade,
        controls=grade.controls,
        tally=metrics.tally,
        metrics=metrics.metrics,
        primary="detection_rate",
        detections=metrics.DETECTIONS,
        item=["contest", "truth_id"],
        slices=["contest", "severity", "platform", "auditor"],
        graded_by_cluster=True,
        chosen_at_run_time=["commits"],
        vocabulary={"verdict": list(grade.Outcome), "severity": SEVERITIES},
    ),
    display=Display(
        shown=["case_id", "verdict", "severity", "finding_id", "title"],
        pages=pages.pages,
    ),
)
