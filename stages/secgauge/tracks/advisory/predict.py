"""Asking a system to triage each advisory."""

from pathlib import Path

import polars as pl
import pyarrow as pa

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema
from secgauge.core.validation import as_list
from secgauge.providers.messages import Json, Message, Request, storable
from secgauge.providers.settings import Asked
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Runner, Session
from secgauge.tracks.advisory import keywords
from secgauge.tracks.advisory.settings import AdvisorySettings, Keywords, System
from secgauge.tracks.advisory.truth import ACTIONS
from secgauge.tracks.outputs import ANSWER_COLUMNS, answer_row, local_output, model_output
from secgauge.tracks.track import Output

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
_KEYWORDS_CODE = ("keywords.py", "cases.py", "truth.py")


def predict(
    system: System, inputs: pl.DataFrame, settings: AdvisorySettings, runner: Runner
) -> Output:
    if not isinstance(system, Keywords):
        return _ask_model(system, inputs, settings, runner)
    rows = [
        {"case_id": case_id, "repeat": 0, "status": Status.OK} | keywords.triage(text, installed)
        for case_id, text, installed in inputs.iter_rows()
    ]
    version = short(digest([digest_path(_PROMPT.with_name(name)) for name in _KEYWORDS_CODE]))
    return local_output(PREDICTIONS.frame(rows), f"keywords@{version}")


def _ask_model(
    system: Asked, inputs: pl.DataFrame, settings: AdvisorySettings, runner: Runner
) -> Output:
    prompt = Prompt(system.prompt or _PROMPT, ["description"], ["installed", "classes"])
    schema = object_schema(
        package={"type": "string"},
        severity={"type": "string", "enum": settings.classes},
        action={"type": "string", "enum": list(ACTIONS)},
    )
    session = Session(system, runner)

    async def triage(question: tuple[tuple[str, ...], int]) -> Row:
        (case_id, description, installed), repeat = question
        text = prompt.render(description=description, installed=installed, classes=settings.classes)
        answer = await session.ask(Request([Message("user", text)], schema=schema), repeat)
        status, reply = read_reply(answer, schema["properties"])
        row = {"case_id": case_id, "repeat": repeat, "status": status}
        return row | _fields(reply) | answer_row(text, answer)

    questions = [(row, repeat) for repeat in range(system.repeats) for row in inputs.iter_rows()]
    return model_output(PREDICTIONS.frame(session.each(questions, triage)), session, prompt)


def _fields(reply: Json) -> Row:
    """A value of the wrong type is no answer to its question, and leaves the others standing."""
    names = as_list(reply.get("package"))
    valid = isinstance(names, list) and all(isinstance(name, str) for name in names)
    words = {key: reply.get(key) for key in ("severity", "action")}
    return {"packages": [storable(name.strip()) for name in names] if valid else []} | {
        key: storable(word.strip().lower()) for key, word in words.items() if isinstance(word, str)
    }
