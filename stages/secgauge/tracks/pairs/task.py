"""Giving each side of a pair to a model, or as a file to a scanner."""

from collections.abc import Collection
from functools import cached_property
from numbers import Real

import polars as pl

from secgauge.core.errors import BadInput, suggest
from secgauge.core.status import Status
from secgauge.core.tables import Output, Row
from secgauge.findings.finding import Report
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.systems.projects import Fixture
from secgauge.systems.task import Task
from secgauge.tracks.pairs.cases import PREDICTIONS, SIDES, Side, answers, sides
from secgauge.tracks.pairs.languages import SUFFIXES
from secgauge.tracks.pairs.model import ask_model
from secgauge.tracks.pairs.questions import OVERALL
from secgauge.tracks.pairs.settings import PairsSettings


def _head(side: Side) -> str:
    """What stands above the method, so that it parses and its names resolve."""
    lines = list(side.state["imports"])
    language, source = side.state["language"], side.state["source"]
    # Taking the indent off would break a method that has a string or a comment at the margin.
    if language == "python" and source.lstrip("\r\n")[0] in " \t":
        lines.append("class Enclosing:")
    if language == "php" and "<?php" not in source:
        lines.insert(0, "<?php")
    return "".join(f"{line}\n" for line in lines)


def _fixture(side: Side) -> Fixture:
    """Under a neutral name, since scanners pass over paths that look like tests."""
    language = side.state["language"]
    suffix = SUFFIXES[language][0] if language in SUFFIXES else ".txt"
    return Fixture(side.domain, f"method{suffix}", f"{_head(side)}{side.state['source']}\n")


class PairsTask(Task):
    track, predictions = "pairs", PREDICTIONS

    def __init__(self, inputs: pl.DataFrame, settings: PairsSettings, runner: Runner) -> None:
        super().__init__(inputs, runner)

    @cached_property
    def _sides(self) -> dict[str, Side]:
        return {"{case_id}/{side}".format(**each.place): each for each in sides(self.inputs)}

    def ask(self, session: Session) -> Output:
        rows, provenance = ask_model(session, list(self._sides.values()))
        return self.output(rows, provenance, session.export())

    def key_values(self) -> dict[str, Collection[str]]:
        return super().key_values() | {"side": SIDES}

    def checked(self, row: Row) -> Row:
        if row["status"] != Status.OK:
            return row | {"answers": []}
        name = "{case_id}/{side}".format(**row)
        if not row.get("answers"):
            raise BadInput(f"the status `ok` and no `answers`, for {name}; add one")
        side = self._sides[name]
        known = [OVERALL[side.domain], *side.questions]
        for answer in row["answers"]:
            question, yes = str(answer.get("question")), answer.get("yes")
            if question not in known:
                remedy = suggest(question, known)
                raise BadInput(f"the unknown question {question!r}, for {name}; {remedy}")
            if not (isinstance(yes, Real) and 0 <= float(yes) <= 1):
                raise BadInput(f"`yes` of {yes!r}, for {name}; give a probability from 0 to 1")
        return row

    def fixtures(self) -> dict[str, Fixture]:
        return {name: _fixture(side) for name, side in self._sides.items()}

    def row(self, name: str, report: Report) -> Row:
        """A side scores 1 if its method has any finding, and 0 if not."""
        side = self._sides[name]
        above = _head(side).count("\n")
        rules = sorted({it.rule for it in report.findings if not it.line or it.line > above})
        found = {OVERALL[side.domain]: float(bool(rules))} if report.status is Status.OK else {}
        said = {"answers": answers(found), "answer": ", ".join(rules) or None, "basis": "findings"}
        return side.place | {"repeat": 0, "status": report.status} | said
