"""A track's half of getting predictions, and what a system gives back."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.provenance import Provenance
from secgauge.core.tables import Output, Row, Schema
from secgauge.findings.finding import Report
from secgauge.runner.replies import Answer
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.systems.plugin_rows import check_rows
from secgauge.systems.projects import Fixture, Project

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
    """The columns of a prediction that show a model's call."""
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


class Task(ABC):
    """One dataset's inputs, without their truths, and the ways to put them to a system.

    Every track says how to ask a model. A track whose cases are code also gives `fixtures` or
    `projects` to lay out for a program, and turns each report into a `row`.
    """

    track: str
    predictions: Schema
    plugin: str | None = None
    """The name of the plug-in system that answers, if one does. Its rows are checked."""

    def __init__(self, inputs: pl.DataFrame, runner: Runner) -> None:
        self.inputs, self.runner = inputs, runner
        self.left_out: Mapping[str, str] = {}
        """The dataset's other cases, which a report may also cover, as `hashed_files`."""

    @abstractmethod
    def ask(self, session: Session) -> Output:
        """Put every input to a model, through `session.ask_each` and `session.ask`."""

    def keep_from_systems(self, cases: pl.DataFrame) -> None:  # noqa: B027
        """Note the truths, in a track that looks for them in the files that a system gets."""

    def fixtures(self) -> Mapping[str, Fixture]:
        """The cases by name, if each is one small file, so that a scanner takes many at once."""
        return {}

    def projects(self) -> Mapping[str, Project]:
        """The code that a program is run on, by the names that reports made elsewhere use."""
        return self.fixtures()

    def families(self) -> list[str]:
        """The families of files that the inputs are of, in a track that has several."""
        return []

    def row(self, name: str, report: Report) -> Row:
        """The prediction that a report on one of the `projects` amounts to."""
        raise NotImplementedError

    def output(
        self, rows: Sequence[Row], provenance: Provenance, responses: bytes | None = None
    ) -> Output:
        if self.plugin:
            try:
                check_rows(rows, self.predictions, self.key_values())
                rows = [self.checked(row) for row in rows]
            except BadInput as error:
                raise BadInput(f"the plug-in {self.plugin} gave {error}") from None
        return Output(self.predictions.frame(rows), provenance, responses)

    def key_values(self) -> dict[str, Collection[str]]:
        """The values of each key column but `repeat`. Every combination of them needs a row."""
        name = self.predictions.key[0]
        return {name: set(self.inputs[name])}

    @abstractmethod
    def checked(self, row: Row) -> Row:
        """A plug-in's row in the form that grading expects. Raise `BadInput` if it has none."""
