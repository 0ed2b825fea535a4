"""Giving each fixture to a scanner, or to a model."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Annotated

import polars as pl
from pydantic import Field, ValidationError

from secgauge.core.errors import BadInput
from secgauge.core.records import MaybeFilled, Record
from secgauge.core.status import Status
from secgauge.core.tables import Output, Row
from secgauge.findings.finding import Finding, Report
from secgauge.findings.names import Kind
from secgauge.providers.messages import Message, Request
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.systems.plugin_rows import require_answer
from secgauge.systems.projects import ANY_FAMILY, Fixture
from secgauge.systems.system import System
from secgauge.systems.task import Task, answer_row
from secgauge.tracks.scanner.cases import PREDICTIONS
from secgauge.tracks.scanner.importers import family_named
from secgauge.tracks.scanner.settings import Family, ScannerSettings, built_in

_PROMPT = Path(__file__).with_name("prompt.jinja")
_TEXT = {"type": ["string", "null"]}
_ITEM = object_schema(
    kind={"type": "string"}, line={"type": ["integer", "null"]}, package=_TEXT, advisory=_TEXT
)
_SCHEMA = object_schema(findings={"type": "array", "items": _ITEM})


class _Claim(Record):
    kind: Kind
    line: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    package: MaybeFilled = None
    advisory: MaybeFilled = None

    def finding(self, family: Family) -> Finding:
        """Only known words are kept, since a model may write a secret into any field."""
        known = self.kind in family.kinds or re.fullmatch(r"cwe-\d{1,5}", self.kind)
        dependency = "vulnerable" in family.kinds
        return Finding(
            tool="model",
            rule=self.kind if known else "other",
            line=self.line or None,
            package=self.package if dependency else None,
            ids=(self.advisory,) if dependency and self.advisory else (),
        )


class _Reply(Record):
    findings: list[_Claim]


class ScannerTask(Task):
    track, predictions = "scanner", PREDICTIONS

    def __init__(self, inputs: pl.DataFrame, settings: ScannerSettings, runner: Runner) -> None:
        super().__init__(inputs, runner)
        self._settings = settings

    def fixtures(self) -> dict[str, Fixture]:
        paths = files(self.inputs, self._settings)
        return {
            case_id: Fixture(family, paths[case_id], text)
            for case_id, family, _, text in self.inputs.iter_rows()
        }

    def row(self, name: str, report: Report) -> Row:
        return {"case_id": name, "repeat": 0} | report.row()

    def checked(self, row: Row) -> Row:
        require_answer(row, "findings")
        findings = row.get("findings") or []
        if not all(each.get("rule") for each in findings):
            raise BadInput(f"a finding with no `rule`, in {row['case_id']}; add it")
        found = [each | {"tool": each.get("tool") or self.plugin} for each in findings]
        return row | {"findings": [each | {"ids": each.get("ids") or []} for each in found]}

    def ask(self, session: Session) -> Output:
        system, fixtures = session.settings, self.fixtures()
        offered = ["task", "kinds", "path", "family"]
        prompt = Prompt(system.prompt or _PROMPT, ["numbered_text"], offered)

        async def review(question: tuple[str, int]) -> Row:
            case_id, repeat = question
            fixture = fixtures[case_id]
            family = self._settings.families[fixture.family]
            lines = enumerate(fixture.text.removesuffix("\n").split("\n"), 1)
            text = prompt.render(
                numbered_text="\n".join(f"{number}: {line}" for number, line in lines),
                task=family.task,
                kinds=family.kinds,
                path=fixture.path,
                family=fixture.family,
            )
            answer = await session.ask(Request([Message("user", text)], schema=_SCHEMA), repeat)
            status, reply = read_reply(answer, ["findings"])
            try:
                found = [claim.finding(family) for claim in _Reply.model_validate(reply).findings]
            except ValidationError:
                status, found = Status.UNPARSABLE if status is Status.OK else status, []
            row = self.row(case_id, fixture.keep(Report(status, found)))
            return row | {"repeat": repeat} | answer_row(text, answer)

        questions = [(case_id, repeat) for repeat in range(system.repeats) for case_id in fixtures]
        rows = session.ask_each(questions, review)
        return self.output(rows, session.provenance(prompt.digest), session.export())


def files(cases: pl.DataFrame, settings: ScannerSettings) -> dict[str, str]:
    """The path of each case's file within the case's folder."""
    paths = {}
    for case_id, name, filename in cases.select("case_id", "family", "filename").iter_rows():
        family = family_named(name, settings)
        paths[case_id] = str(PurePosixPath(family.folder, filename or family.filename))
    return paths


def claims(system: System, settings: ScannerSettings) -> Collection[str] | None:
    """The families that a system says it scans; None for all."""
    families = system.families()
    if families is None or ANY_FAMILY not in families:
        return families
    # A scanner of source code has nothing to say of the built-in families.
    return {*families, *(settings.families.keys() - built_in("families").keys())}
