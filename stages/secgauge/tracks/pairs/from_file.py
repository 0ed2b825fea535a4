"""A file of predictions that were made elsewhere."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, ConfigDict, Field

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Filled, Placed, Record, read_rows, unique
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.core.validation import Folded, Word, validate
from secgauge.systems.from_file import Entry, FromFile
from secgauge.systems.task import Task
from secgauge.tracks.pairs.cases import Side, answers, sides
from secgauge.tracks.pairs.questions import OVERALL, QUESTIONS
from secgauge.tracks.settings import Share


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


class Predictions(FromFile):
    """A file with a score for each side. It may cover more than these pairs."""

    def check(self) -> str:
        return f"{self.path} has {len(list(read_answered(self.path)))} sides"

    def read(self, task: Task) -> Iterator[Entry]:
        given = {(it.id, it.side): (where, it) for where, it in read_answered(self.path)}
        for side in sides(task.inputs):
            found = given.get((side.place["case_id"], side.place["side"]))
            blank = side.place | {"repeat": 0, "basis": "file", "answers": []}
            yield blank, _row(side, *found) if found else None
