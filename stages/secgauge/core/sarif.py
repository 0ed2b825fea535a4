"""Reading the findings of a SARIF 2.1.0 report."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.records import Record, parse_document
from secgauge.core.validation import Word

_Line = Annotated[int, Field(ge=0, lt=2**31)]
# semgrep names the file only in the message.
_UNPARSED = re.compile(r"Syntax error at line (.+?):\d+")


class _Node(Record):
    model_config = ConfigDict(alias_generator=to_camel)


class _Message(_Node):
    text: str = ""


class _ArtifactLocation(_Node):
    uri: str | None = None
    index: int = -1


class _Region(_Node):
    start_line: _Line | None = None
    end_line: _Line | None = None


class _PhysicalLocation(_Node):
    artifact_location: _ArtifactLocation = _ArtifactLocation()
    region: _Region = _Region()


class _Location(_Node):
    physical_location: _PhysicalLocation = _PhysicalLocation()


class _Configuration(_Node):
    level: Word = "warning"


class _Rule(_Node):
    id: str = ""
    deprecated_ids: list[str] | None = None
    short_description: _Message = _Message()
    default_configuration: _Configuration = _Configuration()
    properties: dict[str, Any] = {}


class _Suppression(_Node):
    status: str = "accepted"


class _Result(_Node):
    rule_id: str | None = None
    rule_index: int = -1
    kind: str = "fail"
    level: Word | None = None
    baseline_state: str | None = None
    message: _Message = _Message()
    locations: list[_Location] | None = None
    suppressions: list[_Suppression] | None = None
    properties: dict[str, Any] = {}

    def stands(self) -> bool:
        """Whether the tool would show this to its user as a problem."""
        return (
            self.kind not in ("pass", "notApplicable")
            and self.baseline_state != "absent"
            and not any(each.status == "accepted" for each in self.suppressions or ())
        )


class _Driver(_Node):
    name: str
    rules: list[_Rule] | None = None


class _Tool(_Node):
    driver: _Driver


class _Notification(_Node):
    level: Word = "warning"
    message: _Message = _Message()
    locations: list[_Location] | None = None

    def unread(self) -> list[str]:
        places = self.locations or () if self.level == "error" else ()
        uris = [each.physical_location.artifact_location.uri for each in places]
        return [*filter(None, uris), *_UNPARSED.findall(self.message.text)]


class _Invocation(_Node):
    execution_successful: bool = True
    tool_execution_notifications: list[_Notification] | None = None
    tool_configuration_notifications: list[_Notification] | None = None

    def unread(self) -> list[str]:
        notes = [
            *(self.tool_execution_notifications or ()),
            *(self.tool_configuration_notifications or ()),
        ]
        return [path for note in notes for path in note.unread()]


class _Artifact(_Node):
    location: _ArtifactLocation = _ArtifactLocation()


class _Run(_Node):
    tool: _Tool
    results: list[_Result] | None = None
    invocations: list[_Invocation] = []
    artifacts: list[_Artifact] = []


class _Log(_Node):
    runs: list[_Run] | None = None


@dataclass(frozen=True)
class Finding:
    tool: str
    rule: str
    aliases: list[str]
    tags: list[str]
    title: str
    message: str
    uri: str | None
    line: int | None
    end_line: int | None
    level: str
    security_severity: str | None


@dataclass(frozen=True)
class Log:
    tools: list[str]
    findings: list[Finding]
    """Those that stand."""
    unread: list[str]
    """The files that a tool says it could not read, though it calls its run a success."""


def read_sarif(path: Path) -> Log:
    return parse_sarif(read_text(path), path)


def parse_sarif(text: str, name: object) -> Log:
    """A scan that failed is an error, never an empty list."""
    runs = parse_document(text, name, _Log).runs
    if not runs:
        raise BadInput(f"{name}: no `runs`, so it is no SARIF report; ask the tool for SARIF")
    for run in runs:
        # SARIF leaves `results` out, rather than empty, when the analysis did not happen.
        if run.results is None or not all(each.execution_successful for each in run.invocations):
            raise BadInput(f"{name}: {run.tool.driver.name} did not finish its scan; run it again")
    return Log(
        tools=[run.tool.driver.name for run in runs],
        findings=[finding for run in runs for finding in _findings(run)],
        unread=[path for run in runs for each in run.invocations for path in each.unread()],
    )


def _findings(run: _Run) -> Iterator[Finding]:
    by_index = dict(enumerate(run.tool.driver.rules or ()))
    by_id = {rule.id: rule for rule in by_index.values()}
    uris = {index: artifact.location.uri for index, artifact in enumerate(run.artifacts)}
    for result in filter(_Result.stands, run.results or ()):
        rule = by_id.get(result.rule_id or "") or by_index.get(result.rule_index) or _Rule()
        place = (result.locations or [_Location()])[0].physical_location
        score = (rule.properties | result.properties).get("security-severity")
        tags = rule.properties.get("tags")
        yield Finding(
            tool=run.tool.driver.name,
            aliases=rule.deprecated_ids or [],
            tags=list(map(str, tags)) if isinstance(tags, list) else [],
            end_line=place.region.end_line,
            rule=result.rule_id or rule.id,
            title=rule.short_description.text,
            message=result.message.text,
            uri=place.artifact_location.uri or uris.get(place.artifact_location.index),
            line=place.region.start_line,
            level=result.level or rule.default_configuration.level,
            security_severity=score if isinstance(score, str) else None,
        )
