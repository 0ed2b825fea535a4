"""Verdicts from a file: all of a judge's, or a reviewer's in place of some."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Filled, MaybeFilled, Record, read_records, unique
from secgauge.core.tables import Row
from secgauge.core.validation import Folded
from secgauge.judge.verdicts import MatchLevel
from secgauge.tracks.contest.contests import Contest
from secgauge.tracks.contest.settings import ContestSettings


class Match(Record):
    finding_id: Filled
    verdict: Annotated[MatchLevel, Folded]
    reason: MaybeFilled = None


class Label(Record):
    contest: Filled
    truth_id: Filled
    matches: list[Match]


def read_labels(path: Path, audited: Sequence[Contest], settings: ContestSettings) -> list[Row]:
    """Rows of verdicts, for the truths of these contests."""
    findings = {each.name: {finding["id"] for finding in each.findings} for each in audited}
    truths = {(each.name, truth["truth_id"]) for each in audited for truth in each.truths}
    rows = []
    labels = unique(read_records(path, Label), lambda each: f"{each.contest}/{each.truth_id}")
    for where, label in labels:
        if (label.contest, label.truth_id) not in truths:
            # A label of another contest or of an excluded truth is no mistake.
            near = [f"{c}/{t}" for c, t in truths if c.casefold() == label.contest.casefold()]
            if near and not any(dataset.exclude for dataset in settings.datasets.values()):
                name = f"{label.contest}/{label.truth_id}"
                raise BadInput(f"{where}: there is no truth {name!r}; {suggest(name, near)}")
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
