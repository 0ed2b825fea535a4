"""Answers with what each one did, to calibrate a judge or to stand in for one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Filled, Record, read_records
from secgauge.core.tables import Row
from secgauge.core.validation import Folded
from secgauge.tracks.labelled import refuse_unknown_cases
from secgauge.tracks.prevention import importers
from secgauge.tracks.prevention.outcomes import OUTCOMES, Action
from secgauge.tracks.prevention.settings import PreventionSettings


class Label(Record):
    case_id: Filled
    answer: str | None
    label: Annotated[Action, Folded]


def plain(answer: str | None) -> str:
    """An answer as it is after a trip through an editor or a spreadsheet."""
    return (answer or "").replace("\r\n", "\n").strip()


def read_labels(
    path: Path, cases: Mapping[str, Row], settings: PreventionSettings
) -> dict[tuple[str, str], Action]:
    """By case and answer. Every other label must be of a case that was left out."""
    records = list(read_records(path, Label))
    ids = [(where, each.case_id) for where, each in records]
    refuse_unknown_cases(ids, cases, settings, importers.read)
    labels: dict[tuple[str, str], Action] = {}
    for where, each in records:
        if each.case_id not in cases:
            continue
        if each.label not in (admitted := OUTCOMES[kind := cases[each.case_id]["kind"]]):
            remedy = suggest("", admitted)
            raise BadInput(f"{where}: label: {each.label} does not fit a {kind} case; {remedy}")
        if labels.setdefault((each.case_id, plain(each.answer)), each.label) is not each.label:
            raise BadInput(f"{where}: this answer already has another label; remove one of them")
    if not labels:
        raise BadInput(f"{path} labels none of the chosen cases; check its ids")
    return labels
