"""A scanner's results made in memory, and the verdict and gates on two of them."""

from secgauge import tracks
from secgauge.compare.aligning import Side, Sides
from secgauge.compare.assessment import assess
from secgauge.core.provenance import Signature
from secgauge.tracks.measuring import Measured
from secgauge.tracks.scanner.cases import CASES, PREDICTIONS
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.track import Evidence

TRACK = tracks.load("scanner")


def settings(tolerance=0, deterministic=None, **more):
    return ScannerSettings(
        datasets={"d": {"path": "d.jsonl"}},
        systems={"s": {"kind": "gitleaks", "deterministic": deterministic}},
        families={"py": {"unit": "finding", "filename": "a.py", "tolerance": tolerance}},
        **more,
    )


def scanned(truths, findings, version, params=None, texts=(), skipped=(), scope=()):
    """Both map a case's id to pairs of a kind or rule and a line."""
    params = params or settings()
    scope = sorted({*scope, *(kind for each in truths.values() for kind, _ in each)})
    cases = CASES.frame(
        [
            {"case_id": name, "cluster": name, "family": "py", "filename": "a.py", "scope": scope}
            | {"text": dict(texts).get(name, "x")}
            | {"expected": [{"kind": kind, "line": line, "ids": []} for kind, line in each]}
            for name, each in truths.items()
        ]
    )
    predictions = PREDICTIONS.frame(
        [
            {"case_id": name, "repeat": 0, "status": "skipped" if name in skipped else "ok"}
            | {
                "findings": [
                    {"tool": "t", "rule": rule, "line": line, "ids": []}
                    for rule, line in findings.get(name, ())
                ]
            }
            for name in truths
        ]
    )
    grades = TRACK.scoring.grade(Evidence(cases, predictions), params).sort(
        TRACK.scoring.grades.key
    )
    measured = Measured(TRACK, grades, params)
    metrics = {each.name: measured.value(each) for each in TRACK.scoring.metrics(params, cases)[:3]}
    signature = Signature("d", version, floors=str(params.families["py"].tolerance))
    metrics |= {"signature": str(signature), "marks": "incomplete" if skipped else None}
    return Side(metrics, cases, predictions, grades, params)


def assessed(base, head, rerun=None, private=False):
    sides = Sides("scanner", "d", "s", private, head, base, rerun)
    params = [{"scanner": side.settings} if side else {} for side in (base, head)]
    return assess([sides], *params)
