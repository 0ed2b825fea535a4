"""A model as a scanner."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from secgauge.core.records import MaybeFilled, Record
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.findings.names import Kind
from secgauge.providers.messages import Message, Request
from secgauge.providers.settings import Asked
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Runner, Session
from secgauge.scanners.fixtures import Finding, Fixture
from secgauge.scanners.recordings import rows
from secgauge.tracks.outputs import answer_row, model_output
from secgauge.tracks.scanner.cases import PREDICTIONS
from secgauge.tracks.scanner.settings import Family, ScannerSettings
from secgauge.tracks.track import Output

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


def ask_model(
    system: Asked, fixtures: Mapping[str, Fixture], settings: ScannerSettings, runner: Runner
) -> Output:
    prompt = Prompt(
        system.prompt or _PROMPT, ["numbered_text"], ["task", "kinds", "path", "family"]
    )
    session = Session(system, runner)

    async def review(question: tuple[str, int]) -> Row:
        case_id, repeat = question
        fixture = fixtures[case_id]
        family, lines = (
            settings.families[fixture.family],
            fixture.text.removesuffix("\n").split("\n"),
        )
        text = prompt.render(
            numbered_text="\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1)),
            task=family.task,
            kinds=family.kinds,
            path=fixture.path,
            family=fixture.family,
        )
        answer = await session.ask(Request([Message("user", text)], schema=_SCHEMA), repeat)
        status, reply = read_reply(answer, ["findings"])
        try:
            found = {claim.finding(family) for claim in _Reply.model_validate(reply).findings}
        except ValidationError:
            status, found = Status.UNPARSABLE if status is Status.OK else status, set()
        row = {"case_id": case_id, "repeat": repeat, "status": status, "findings": rows(found)}
        return row | answer_row(text, answer)

    questions = [(case_id, repeat) for repeat in range(system.repeats) for case_id in fixtures]
    return model_output(PREDICTIONS.frame(session.each(questions, review)), session, prompt)
