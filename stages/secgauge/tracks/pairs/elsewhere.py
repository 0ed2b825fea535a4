"""A file of predictions that were made elsewhere."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, ConfigDict, Field

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Filled, Placed, Record, read_rows, unique
from secgauge.core.status import Status
from secgauge.core.tables import Row, Table
from secgauge.core.validation import Folded, Word, validate
from secgauge.tracks.outputs import recorded_output
from secgauge.tracks.pairs.cases import PREDICTIONS, Side, answers
from secgauge.tracks.pairs.questions import OVERALL, QUESTIONS
from secgauge.tracks.pairs.settings import Predictions, Share
from secgauge.tracks.track import Output


class Answered(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: Filled = Field(validation_alias=AliasChoices("id", "pair_id"))
    side: Annotated[Literal["before", "after"], Folded]
    score: Share | None = None
    scores: dict[Word, Share | None] | None = None
    status: Annotated[
        Literal["ok", "refused", "truncated", "unparsable", "too_long", "skipped"] | None, Folded
    ] = None
    cost_usd: Annotated[float, Field(ge=0)] | None = None


def read_answered(path: Path) -> Iterator[Placed[Answered]]:
    def records() -> Iterator[Placed[Answered]]:
        for where, row in read_rows(path, ["side"]):
            # In a spreadsheet, each question is a column.
            if isinstance(row, dict) and (columns := row.keys() & QUESTIONS.keys()):
                row = {"scores": {name: row[name] for name in columns}} | row
            yield where, validate(Answered, row, where)

    return unique(records(), lambda record: f"{record.id} {record.side}")


def _row(side: Side, where: str, record: Answered) -> Row:
    if record.status not in (None, Status.OK):
        return {"status": record.status, "cost_usd": record.cost_usd}
    scores = record.scores or {}
    for name in sorted(scores.keys() - QUESTIONS.keys()):
        raise BadInput(f"{where}: scores: unknown question {name!r}; {suggest(name, QUESTIONS)}")
    found = {name: yes for name in side.questions if (yes := scores.get(name)) is not None}
    if not found and record.score is not None:
        found = {OVERALL[side.domain]: record.score}
    if not found:
        raise BadInput(
            f"{where}: has no `score`, and no `scores` for a {side.domain} question in "
            f"{side.state['language']}; add one, or give its `status`"
        )
    return {"status": Status.OK, "answers": answers(found), "cost_usd": record.cost_usd}


def made_elsewhere(system: Predictions, sides: Sequence[Side]) -> Output:
    """A side that the file lacks is unrecorded. The file may cover more than these pairs."""
    given = {(it.id, it.side): (where, it) for where, it in read_answered(system.path)}
    rows: list[Row] = [
        side.place
        | {"repeat": 0, "basis": "file", "answers": []}
        | (_row(side, *entry) if entry else {"status": Status.UNRECORDED})
        for side in sides
        for entry in [given.get((side.place["case_id"], side.place["side"]))]
    ]
    if all(row["status"] is Status.UNRECORDED for row in rows):
        raise BadInput(f"{system.path}: has none of the dataset's ids; check its `id` column")
    costs = [row.get("cost_usd") for row in rows]
    cost = None if None in costs else math.fsum(filter(None, costs))
    table = recorded_output(PREDICTIONS.frame(rows), system).table
    return Output(Table(table.frame, {**table.about, "cost_usd": cost}))
