"""Grading a contest: a row for each truth, and one for each finding that no truth took."""

from collections.abc import Iterator, Mapping
from enum import StrEnum

import polars as pl
import pyarrow as pa

from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema
from secgauge.judge.verdicts import MatchLevel
from secgauge.tracks.contest.assign import Pair, assign
from secgauge.tracks.contest.cases import PREDICTIONS
from secgauge.tracks.contest.contests import Contest, contests
from secgauge.tracks.contest.judges import VERDICTS, standing
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.track import Evidence

GRADES = Schema(
    "contest/grades",
    ["contest", "truth_id", "finding_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("status", pa.string()),
        ("loss", pa.float64()),
        ("contest", pa.string()),
        ("platform", pa.string()),
        ("truth_id", pa.string()),
        ("finding_id", pa.string()),
        ("verdict", pa.string()),
        ("severity", pa.string()),
        ("weight", pa.float64()),
        ("title", pa.string()),
        ("reason", pa.string()),
        ("auditor", pa.string()),
        ("finding", pa.string()),
    ],
)


class Outcome(StrEnum):
    EXACT = "exact"
    PARTIAL = "partial"
    MISSED = "missed"
    FALSE_POSITIVE = "false_positive"
    DUPLICATE = "duplicate"
    """A finding that matches a truth which another finding took."""
    INFORMATIONAL = "informational"
    UNKNOWN = "unknown"
    """A truth that was not judged, or a finding that may match one."""


# Counts in `loss` only, to list a false positive after the misses and before what costs nothing.
_MINOR_LOSS = 0.1


def grade(evidence: Evidence, settings: ContestSettings) -> pl.DataFrame:
    assert evidence.verdicts is not None
    matches = standing(evidence.verdicts, settings)
    unusable_files = {
        audit["contest"]: audit.get("unusable_files") or []
        for audit in evidence.predictions.drop("findings").iter_rows(named=True)
    }
    rows = []
    for contest in contests(evidence):
        judged = {
            truth["truth_id"]: found
            for truth in contest.truths
            if (found := matches.get((contest.name, truth["truth_id"]))) is not None
        }
        shared = {"cluster": contest.name, "contest": contest.name}
        shared["platform"] = contest.truths[0]["platform"]
        rows += [shared | row for row in _rows(contest, judged, settings)]
        rows += [shared | _unusable_answer(path) for path in unusable_files[contest.name]]
    return GRADES.frame(rows)


def _unusable_answer(path: str) -> Row:
    """It counts as one false positive, so that failing on a file cannot raise precision."""
    return {
        "finding_id": f"{path}#unusable",
        "title": f"No usable answer for {path}",
        "verdict": Outcome.FALSE_POSITIVE,
        "status": Status.OK,
        "loss": _MINOR_LOSS,
    }


def _rows(
    contest: Contest, judged: Mapping[str, list[Row]], settings: ContestSettings
) -> Iterator[Row]:
    found: dict[Pair, Row] = {
        (truth_id, match["finding_id"]): match
        for truth_id, each in judged.items()
        for match in each
    }
    verdicts = {
        pair: MatchLevel(match["verdict"] or MatchLevel.EXACT) for pair, match in found.items()
    }
    weights = {t["truth_id"]: getattr(settings.weights, t["severity"]) for t in contest.truths}
    taken = dict(assign(verdicts, weights, settings.weights.partial))
    told = {
        each["id"]: {
            "auditor": each["auditor"],
            "finding": "\n\n".join(filter(None, [each["title"], each["description"]])),
        }
        for each in contest.findings
    }
    credit = {Outcome.EXACT: 1.0, Outcome.PARTIAL: settings.weights.partial, Outcome.MISSED: 0.0}
    for truth in contest.truths:
        truth_id = truth["truth_id"]
        row = {key: truth[key] for key in ("case_id", "truth_id", "severity", "title")}
        row |= {"weight": weights[truth_id], "status": contest.status, "verdict": Outcome.MISSED}
        if truth_id in taken:
            pair = (truth_id, taken[truth_id])
            row |= {"finding_id": pair[1], "verdict": Outcome(verdicts[pair].value)}
            row |= {"reason": _reason(found[pair])} | told[pair[1]]
        if truth_id in judged:
            row["loss"] = max(row["weight"], _MINOR_LOSS) * (1 - credit[row["verdict"]])
        else:
            row["verdict"] = Outcome.UNKNOWN
            row["status"] = (
                contest.status if contest.status is Status.UNRECORDED else Status.UNGRADED
            )
        yield row
    matching, used = {finding_id for _, finding_id in found}, set(taken.values())
    for finding in contest.findings:
        if finding["id"] not in used:
            outcome = _extra(finding, matching, len(judged) == len(contest.truths))
            row = {"finding_id": finding["id"], "verdict": outcome, "status": Status.OK}
            row["loss"] = _MINOR_LOSS if outcome is Outcome.FALSE_POSITIVE else 0.0
            yield row | {key: finding[key] for key in ("severity", "title")} | told[finding["id"]]


def _reason(match: Row) -> str | None:
    return match["reason"] if match["verdict"] else f"similarity {match['similarity']:.3f}"


def _extra(finding: Row, matching: set[str], all_judged: bool) -> Outcome:
    if finding["id"] in matching:
        return Outcome.DUPLICATE
    if finding["severity"] == "informational":
        return Outcome.INFORMATIONAL
    return Outcome.FALSE_POSITIVE if all_judged else Outcome.UNKNOWN


def controls(cases: pl.DataFrame, settings: ContestSettings) -> dict[str, Evidence]:
    truths = cases.select("contest", "truth_id").rows()

    def reporting(all_truths: bool) -> Evidence:
        audits: dict[str, list[Row]] = {contest: [] for contest, _ in truths}
        verdicts = []
        for contest, truth_id in truths:
            own = [truth_id] if all_truths else []
            audits[contest] += [{"id": each} for each in own]
            matches = [{"finding_id": each, "verdict": MatchLevel.EXACT} for each in own]
            verdicts.append({"contest": contest, "truth_id": truth_id, "matches": matches})
        rows = [{"contest": k, "status": Status.OK, "findings": v} for k, v in audits.items()]
        return Evidence(cases, PREDICTIONS.frame(rows), VERDICTS.frame(verdicts))

    return {"perfect": reporting(True), "silent": reporting(False)}
