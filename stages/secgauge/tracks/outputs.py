"""Describing what a system or a judge produced, the same way in every track."""

from typing import Any

import polars as pl
import pyarrow as pa

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.settings import Recording
from secgauge.core.tables import Row, Table
from secgauge.runner.prompts import Prompt
from secgauge.runner.session import Answer, Session
from secgauge.tracks.track import Output

ANSWER_COLUMNS = (
    ("prompt", pa.string()),
    ("answer", pa.string()),
    ("reasoning", pa.string()),
    ("input_tokens", pa.int64()),
    ("output_tokens", pa.int64()),
    ("latency_ms", pa.int64()),
    ("cost_usd", pa.float64()),
)


def answer_row(prompt: str, answer: Answer | None) -> Row:
    if answer is None:
        return {"prompt": prompt}
    usage = answer.completion.usage
    return {
        "prompt": prompt,
        "answer": answer.completion.text,
        "reasoning": answer.completion.reasoning or None,
        "input_tokens": usage and usage.input,
        "output_tokens": usage and usage.output,
        "latency_ms": answer.latency_ms,
        "cost_usd": answer.cost_usd,
    }


def local_output(frame: pl.DataFrame, version: str, *marks: str) -> Output:
    """For work that was done here, at no cost."""
    return Output(Table(frame, {"version": version, "cost_usd": 0.0, "marks": marks}))


def recorded_output(
    frame: pl.DataFrame, recording: Recording, version: str | None = None
) -> Output:
    version = version or f"{recording.kind}@{short(digest_path(recording.path))}"
    return Output(Table(frame, {"version": version, "cost_usd": None} | _recorded(recording)))


def model_output(frame: pl.DataFrame, session: Session, prompt: Prompt) -> Output:
    about: dict[str, Any] = {
        "version": session.version(),
        "prompt": prompt.digest,
        "cost_usd": session.cost_usd(),
        "marks": [],
    }
    if isinstance(session.settings, Recording):
        about |= _recorded(session.settings)
    if session.mock:
        about["marks"].append("mock")
    return Output(Table(frame, about), session.export())


def judge_output(frame: pl.DataFrame, session: Session, prompt: Prompt, voting: object) -> Output:
    """A judge's prompt and its rules of voting are part of its version."""
    output = model_output(frame, session, prompt)
    about = dict(output.table.about)
    about["version"] += f"+{short(digest([about.pop('prompt'), voting]))}"
    return Output(Table(frame, about), output.responses)


def _recorded(recording: Recording) -> dict[str, Any]:
    return {"marks": ["recorded"], "recorded_with": recording.recorded_with}
