"""Asking a model about a project. It gets all the files at once, so that it can follow a flow."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import Field, ValidationError

from secgauge.core.records import Filled, Record
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.execute.checkout import Checkout
from secgauge.execute.trees import scratch_folder
from secgauge.findings.finding import Finding, Report
from secgauge.findings.names import Kind, is_cwe
from secgauge.providers.messages import Message, Request
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Session
from secgauge.systems.task import answer_row
from secgauge.tracks.scanner.project import CodeProject
from secgauge.tracks.scanner.settings import ScannerSettings

_PROMPT = Path(__file__).with_name("project.jinja")
_TEXT = {"type": "string"}
_ITEM = object_schema(kind=_TEXT, file=_TEXT, line={"type": ["integer", "null"]})
_SCHEMA = object_schema(findings={"type": "array", "items": _ITEM})
_NOT_SOURCE = ("*.min.js", "*.css", "*.map", "*.svg", "*.lock", "*-lock.json", "*/node_modules/*")


class _Claim(Record):
    kind: Kind
    file: Filled
    line: Annotated[int, Field(ge=0, lt=2**31)] | None = None


class _Reply(Record):
    findings: list[_Claim]


class ProjectReviewer:
    def __init__(self, session: Session, settings: ScannerSettings) -> None:
        self._session, self._families = session, settings.families
        offered = ["task", "kinds", "path", "family"]
        self.prompt = Prompt(session.settings.prompt or _PROMPT, ["numbered_text"], offered)

    def review(
        self,
        projects: Mapping[str, CodeProject],
        cases_in: Mapping[str, Sequence[tuple[str, str | None]]],
    ) -> list[Row]:
        """A prediction for each case and repeat. Projects wait on disk until they are asked."""
        with scratch_folder() as scratch:
            folders = {name: scratch / str(number) for number, name in enumerate(projects)}
            checkouts = {name: projects[name].write(folders[name]) for name in projects}

            async def ask(question: tuple[str, str, str | None, int]) -> Row:
                name, case_id, file, repeat = question
                text = _numbered(folders[name], checkouts[name].files, file)
                row = await self._ask(projects[name], checkouts[name], text, file, repeat)
                return row | {"case_id": case_id, "repeat": repeat}

            questions = [
                (name, case_id, file, repeat)
                for repeat in range(self._session.settings.repeats)
                for name, cases in cases_in.items()
                for case_id, file in cases
            ]
            return self._session.ask_each(questions, ask)

    async def _ask(
        self, project: CodeProject, checkout: Checkout, code: str, file: str | None, repeat: int
    ) -> Row:
        family = self._families[project.family]
        text = self.prompt.render(
            numbered_text=code,
            task=family.task,
            kinds=family.kinds,
            path=file or "",
            family=project.family,
        )
        answer = await self._session.ask(Request([Message("user", text)], schema=_SCHEMA), repeat)
        status, reply = read_reply(answer, ["findings"])
        try:
            claims = _Reply.model_validate(reply).findings
        except ValidationError:
            status, claims = Status.UNPARSABLE if status is Status.OK else status, []
        # Only known words are kept, since a model may write a secret into any field.
        found = [
            Finding("model", it.kind if known else "other", it.line or None, path=it.file)
            for it in claims
            for known in [it.kind in family.kinds or is_cwe(it.kind)]
        ]
        row = project.keep(Report(status, found), checkout).row()
        for finding in row["findings"]:
            finding["file"] = finding["file"] if finding["file"] in checkout.files else None
        row["findings"] = [it for it in row["findings"] if not file or it["file"] == file]
        # The prompt is not stored, since that would hold every project in memory.
        return row | answer_row(text, answer) | {"prompt": None}


def _numbered(folder: Path, files: Sequence[str], only: str | None) -> str:
    """The source files with line numbers: all, or `only` one and those that it mentions."""
    names = [it for it in files if not any(fnmatchcase(f"/{it}", each) for each in _NOT_SOURCE)]
    if only:
        words = set(re.findall(r"\w+", (folder / only).read_text("utf-8-sig", "replace")))
        names = [only, *(it for it in names if it != only and PurePosixPath(it).stem in words)]
    parts = []
    for name in names:
        text = (folder / name).read_text("utf-8-sig", "replace")
        if "\0" not in text:
            lines = enumerate(text.removesuffix("\n").split("\n"), 1)
            numbered = "\n".join(f"{number}: {line}" for number, line in lines)
            parts.append(f'<file path="{name}">\n{numbered}\n</file>')
    return "\n\n".join(parts)
