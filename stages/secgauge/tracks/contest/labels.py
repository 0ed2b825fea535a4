"""Verdicts from a file: all of a judge's, or a reviewer's in place of some."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, MaybeFilled, Record, read_records, unique
from secgauge.core.tables import Row
from secgauge.core.validation import Folded
from secgauge.judge.verdicts import Verdict
from secgauge.tracks.contest.contests import Contest


class Match(Record):
    finding_id: Filled
    verdict: Annotated[Verdict, Folded]
    reason: MaybeFilled = None


class Label(Record):
    contest: Filled
    truth_id: Filled
    matches: list[Match]


def read_labels(path: Path, audited: Sequence[Contest]) -> list[Row]:
    """Rows of verdicts, for the truths of these contests."""
    findings = {each.name: {finding["id"] for finding in each.findings} for each in audited}
    truths = {(each.name, truth["truth_id"]) for each in audited for truth in each.truths}
    rows = []
    labels = unique(read_records(path, Label), lambda each: f"{each.contest}/{each.truth_id}")
    for where, label in labels:
        if (label.contest, label.truth_id) not in truths:
            continue
        placed = ((f"{where}, match {n}", match) for n, match in enumerate(label.matches, 1))
        for spot, match in unique(placed, lambda match: match.finding_id):
            if match.finding_id not in findings[label.contest]:
                raise BadInput(
                    f"{spot}: this system has no finding {match.finding_id!r} in {label.contest}; "
                    "correct the id, or use the labels that were made for its findings"
                )
        rows.append(label.model_dump())
    if truths and not rows:
        raise BadInput(f"{path} labels none of the chosen truths; check its ids")
    return rows
