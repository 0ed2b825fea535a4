"""The advisory track, as the pipeline sees it."""

from secgauge.tracks.advisory import cases, controls, grade, importers, metrics, task
from secgauge.tracks.track import Track

TRACK = Track(
    name="advisory",
    cases=cases.CASES,
    predictions=task.PREDICTIONS,
    grades=grade.GRADES,
    read=importers.read,
    group="ecosystem",
    inputs=["case_id", "description", "installed"],
    truth=["packages", "severity", "action"],
    task=task.AdvisoryTask,
    controls=controls.controls,
    grade=grade.grade,
    tally=metrics.tally,
    metrics=metrics.metrics,
    vocabulary={
        "failure_modes": grade.FAILURE_MODES,
        **dict.fromkeys(("severity", "answered_severity"), ("low", "moderate", "high", "critical")),
    },
    primary="triage_cost",
    lower_is_better=True,
    slices=grade.SLICES,
    charts=metrics.charts,
    details=metrics.details,
    shown=[
        *("case_id", "status", "triage_cost", "severity", "answered_severity"),
        *("packages", "answered_packages", "action", "answered_action", "failure_modes"),
    ],
)
