"""The advisory track, as the pipeline sees it."""

from secgauge.tracks.advisory import cases, controls, grade, importers, metrics, task
from secgauge.tracks.track import Data, Display, Scoring, Track

TRACK = Track(
    name="advisory",
    data=Data(
        cases=cases.CASES,
        read=importers.read,
        group="ecosystem",
        inputs=["case_id", "description", "installed"],
        truth=["packages", "severity", "action"],
    ),
    task=task.AdvisoryTask,
    predictions=task.PREDICTIONS,
    scoring=Scoring(
        grades=grade.GRADES,
        grade=grade.grade,
        controls=controls.controls,
        tally=metrics.tally,
        metrics=metrics.metrics,
        primary="triage_cost",
        lower_is_better=True,
        detections=metrics.DETECTIONS,
        slices=grade.SLICES,
        vocabulary={
            "failure_modes": grade.FAILURE_MODES,
            **dict.fromkeys(
                ("severity", "answered_severity"), ("low", "moderate", "high", "critical")
            ),
        },
    ),
    display=Display(
        shown=[
            *("case_id", "status", "triage_cost", "severity", "answered_severity"),
            *("packages", "answered_packages", "action", "answered_action", "failure_modes"),
        ],
        details=metrics.details,
        charts=metrics.charts,
    ),
)
