"""Giving each file or project to a scanner, or to a model."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated

import polars as pl
from pydantic import Field, ValidationError

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Provenance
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
from secgauge.systems.projects import ANY_FAMILY, Fixture, Project
from secgauge.systems.system import System
from secgauge.systems.task import Task, answer_row
from secgauge.tracks.scanner.cases import PREDICTIONS
from secgauge.tracks.scanner.importers import family_named
from secgauge.tracks.scanner.project import CodeProject
from secgauge.tracks.scanner.project_review import ProjectReviewer
from secgauge.tracks.scanner.settings import CODE, Family, ScannerSettings, built_in

log = logging.getLogger(__name__)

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
        self._labels: defaultdict[str, list[Row]] = defaultdict(list)

    def keep_from_systems(self, cases: pl.DataFrame) -> None:
        """Note the labels to check in each repository. A public suite's stand as published."""
        own = cases.filter(pl.col("address").is_not_null() & pl.col("matching").is_null())
        for project, expected, safe in own["project", "expected", "safe"].iter_rows():
            self._labels[project["name"]] += [it for it in expected + (safe or []) if it["file"]]

    def fixtures(self) -> dict[str, Fixture]:
        if self.inputs["project"].is_not_null().any():
            return {}
        return self._single_files()

    def _single_files(self) -> dict[str, Fixture]:
        paths = files(self.inputs, self._settings)
        return {
            case_id: Fixture(family, paths[case_id], text)
            for case_id, family, text in self.inputs["case_id", "family", "text"].iter_rows()
            if text is not None
        }

    def projects(self) -> dict[str, Project]:
        return {**self._single_files(), **self._projects}

    @cached_property
    def _projects(self) -> dict[str, CodeProject]:
        cache = self.runner.journal.with_name("checkouts")
        return {
            stored["name"]: CodeProject(
                family, stored, address, cache, self._labels[stored["name"]]
            )
            for family, stored, address in self.inputs["family", "project", "address"].iter_rows()
            if stored
        }

    @cached_property
    def _cases_in(self) -> dict[str, list[tuple[str, str | None]]]:
        """For each project, its cases, and the one file that each is about, if any."""
        cases = defaultdict(list)
        named = self.inputs.select(pl.col("project").struct.field("name"), "case_id", "filename")
        for name, case_id, filename in named.drop_nulls("name").iter_rows():
            cases[name].append((case_id, filename))
        return dict(cases)

    def families(self) -> list[str]:
        return sorted(set(self.inputs["family"]))

    def output(
        self, rows: Sequence[Row], provenance: Provenance, responses: bytes | None = None
    ) -> Output:
        """`rows` are by project, and cases may share one."""
        by_case = [each for row in rows for each in self._for_each_case(row)]
        return super().output(by_case, provenance, responses)

    def _for_each_case(self, row: Row) -> Iterator[Row]:
        cases = self._cases_in.get(row.get("case_id", ""))
        if not cases or cases == [(row["case_id"], None)]:
            yield row
            return
        in_file = defaultdict(list)
        for finding in row["findings"]:
            in_file[finding.get("file")].append(finding)
        unread = set(row.get("unread") or ())
        for case_id, file in cases:
            own = {"findings": in_file[file], "unread": [file] if file in unread else None}
            yield row | {"case_id": case_id} | (own if file else {})
        files = {file for _, file in cases}
        strays = [file for file, found in in_file.items() if found and file not in files]
        if strays and None not in files:
            message = "%s: %d findings are in files that are no chosen case, such as %r"
            log.warning(message, row["case_id"], sum(len(in_file[it]) for it in strays), strays[0])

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
        system, fixtures = session.settings, self._single_files()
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
        rows = session.ask_each(questions, review) if questions else []
        version = prompt.digest
        if self._projects:
            reviewer = ProjectReviewer(session, self._settings)
            rows += reviewer.review(self._projects, self._cases_in)
            version = (
                digest([version, reviewer.prompt.digest]) if fixtures else reviewer.prompt.digest
            )
        return super().output(rows, session.provenance(version), session.export())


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
    # A scanner of source code has nothing to say of the other built-in families.
    return {*families, CODE, *(settings.families.keys() - built_in("families").keys())}
