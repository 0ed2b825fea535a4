"""Asking a system to triage each advisory."""

from pathlib import Path

import polars as pl
import pyarrow as pa

from secgauge.core.tables import Output, Row, Schema
from secgauge.core.validation import as_list
from secgauge.providers.messages import Json, Message, Request, storable
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.systems.task import ANSWER_COLUMNS, Task, answer_row
from secgauge.tracks.advisory.settings import AdvisorySettings
from secgauge.tracks.advisory.truth import ACTIONS

PREDICTIONS = Schema(
    "advisory/predictions",
    ["case_id", "repeat"],
    [
        ("case_id", pa.string()),
        ("repeat", pa.int64()),
        ("status", pa.string()),
        ("packages", pa.list_(pa.string())),
        ("severity", pa.string()),
        ("action", pa.string()),
        *ANSWER_COLUMNS,
    ],
)

_PROMPT = Path(__file__).with_name("prompt.jinja")


class AdvisoryTask(Task):
    track, predictions = "advisory", PREDICTIONS

    def __init__(self, inputs: pl.DataFrame, settings: AdvisorySettings, runner: Runner) -> None:
        super().__init__(inputs, runner)
        self._classes = settings.classes

    def checked(self, row: Row) -> Row:
        """Its words are read as a model's are, in any letter case."""
        return row | _fields(row | {"package": list(row.get("packages") or [])})

    def ask(self, session: Session) -> Output:
        system, classes = session.settings, self._classes
        prompt = Prompt(system.prompt or _PROMPT, ["description"], ["installed", "classes"])
        schema = object_schema(
            package={"type": "string"},
            severity={"type": "string", "enum": classes},
            action={"type": "string", "enum": list(ACTIONS)},
        )

        async def triage(question: tuple[tuple[str, ...], int]) -> Row:
            (case_id, description, installed), repeat = question
            text = prompt.render(description=description, installed=installed, classes=classes)
            answer = await session.ask(Request([Message("user", text)], schema=schema), repeat)
            status, reply = read_reply(answer, schema["properties"])
            row = {"case_id": case_id, "repeat": repeat, "status": status}
            return row | _fields(reply) | answer_row(text, answer)

        cases = self.inputs.rows()
        questions = [(case, repeat) for repeat in range(system.repeats) for case in cases]
        rows = session.ask_each(questions, triage)
        return self.output(rows, session.provenance(prompt.digest), session.export())


def _fields(reply: Json) -> Row:
    """A value of the wrong type is no answer to its question, and leaves the others standing."""
    names = as_list(reply.get("package"))
    valid = isinstance(names, list) and all(isinstance(name, str) for name in names)
    words = {key: reply.get(key) for key in ("severity", "action")}
    return {"packages": [storable(name.strip()) for name in names] if valid else []} | {
        key: storable(word.strip().lower()) for key, word in words.items() if isinstance(word, str)
    }
