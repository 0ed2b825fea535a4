"""Verdicts from a file: all of a judge's, or a reviewer's in place of some."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_records, unique
from secgauge.core.tables import Row
from secgauge.core.validation import Folded
from secgauge.judge.verdicts import MatchLevel
from secgauge.tracks.contest import importers
from secgauge.tracks.contest.contests import Contest
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.labelled import refuse_unknown_cases


class Match(Record):
    finding_id: Filled
    verdict: Annotated[MatchLevel, Folded]
    reason: MaybeFilled = None


class Label(Record):
    contest: Filled
    truth_id: Filled
    matches: list[Match]

    @property
    def case_id(self) -> str:
        return f"{self.contest}/{self.truth_id}"


def labels_of(
    path: Path, chosen: Collection[str], settings: ContestSettings, may_be_none: bool = False
) -> list[Placed[Label]]:
    """The labels of the chosen cases. Every other label must be of a case that was left out."""
    labels = list(unique(read_records(path, Label), lambda label: label.case_id))
    ids = [(where, label.case_id) for where, label in labels]
    refuse_unknown_cases(ids, chosen, settings, importers.read)
    labels = [(where, label) for where, label in labels if label.case_id in chosen]
    if chosen and not labels and not may_be_none:
        raise BadInput(f"{path} labels none of the chosen truths; check its ids")
    return labels


def read_labels(
    path: Path, audited: Sequence[Contest], settings: ContestSettings, may_be_none: bool = False
) -> list[Row]:
    """Rows of verdicts, for the truths of these contests."""
    findings = {each.name: {finding["id"] for finding in each.findings} for each in audited}
    chosen = {truth["case_id"] for each in audited for truth in each.truths}
    rows = []
    for where, label in labels_of(path, chosen, settings, may_be_none):
        placed = ((f"{where}, match {n}", match) for n, match in enumerate(label.matches, 1))
        for spot, match in unique(placed, lambda match: match.finding_id):
            if match.finding_id not in findings.get(label.contest, ()):
                raise BadInput(
                    f"{spot}: this system has no finding {match.finding_id!r} in {label.contest}; "
                    "correct the id, or use the labels that were made for its findings"
                )
        rows.append(label.model_dump())
    return rows
