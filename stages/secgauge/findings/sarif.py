"""Reading the findings of a SARIF 2.1.0 report, and whether its scan finished."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.records import parse_document
from secgauge.findings import sarif_rules
from secgauge.findings import sarif_schema as schema

log = logging.getLogger(__name__)

# Semgrep names the file that it gave up on only in the message.
_UNREAD_IN_MESSAGE = re.compile(
    r"(?:Syntax|Lexical) error at line (.+?):\d+"
    r"|(?:Timeout|Out of memory) when running \S+ on (.+):\s",
    re.IGNORECASE,
)
# SpotBugs calls its run a failure when a library is missing, though it analysed every class.
_HARMLESS_ERRORS = ("spotbugs-missing-classes",)
_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z][\w+.-]*:[/\\]")


class FailedScan(BadInput):
    """The report is well formed, and says that the scan failed."""


@dataclass(frozen=True)
class Place:
    uri: str
    """As the report writes it, and empty if it names no file."""
    path: str
    """The URI after the folders that its `uriBaseId` stands for."""
    line: int | None
    end_line: int | None


@dataclass(frozen=True)
class Finding:
    tool: str
    rule: str
    ids: tuple[str, ...]
    """The rule's other names: CWEs, advisories and earlier ids."""
    package: str | None
    title: str
    message: str
    places: list[Place]
    """At least one."""
    level: str
    security_severity: str | None


@dataclass
class Log:
    tools: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """The results that the tool would show to its user as problems."""
    rules: list[Finding] = field(default_factory=list)
    """For each rule that the report describes, the finding that it would give."""
    unread: list[str] = field(default_factory=list)
    """The files that a tool says it could not read."""
    failure: str | None = None
    """The message for a run that failed on `unread` files and found nothing in any other.

    Only the caller knows whether those were some of the input, or all of it, or the tool's rules.
    """


def read_sarif(path: Path) -> Log:
    return parse_sarif(read_text(path), path)


def parse_sarif(text: str, name: object) -> Log:
    """A scan that failed as a whole is an error, never an empty list."""
    runs = parse_document(text, name, schema.Document).runs
    if not runs:
        raise BadInput(f"{name}: no `runs`, so it is no SARIF report; ask the tool for SARIF")
    report = Log()
    for run in runs:
        if run.external_property_file_references.keys() & {"results", "driver", "extensions"}:
            raise BadInput(f"{name}: its results or rules are in other files; write it as one file")
        _add_failures(report, run, name)
        rules = sarif_rules.Rules(run)
        problems = filter(_is_problem, run.results or ())
        examples = (schema.Result.model_validate({"ruleId": rule.id}) for rule in rules.all())
        report.tools.append(run.tool.driver.name)
        report.findings += (_finding(run, rules, result) for result in problems)
        report.rules += (_finding(run, rules, result) for result in examples)
    return report


def errors_in(text: str) -> str:
    """What a report says went wrong. Empty if it says nothing, or if it is no SARIF."""
    try:
        runs = parse_document(text, "", schema.Document).runs or []
    except BadInput:
        return ""
    return _quoted([error for run in runs for each in run.invocations for error in _errors(each)])


def _add_failures(report: Log, run: schema.Run, name: object) -> None:
    """Note the files that a run could not read, and raise if more than single files failed."""
    tool = run.tool.driver.name
    errors = [error for each in run.invocations for error in _errors(each)]
    said = _quoted(errors) or " ".join(each.exit_code_description for each in run.invocations)
    failure = f"{name}: {tool} did not finish its scan; run it again. {said}".strip()
    if run.results is None:
        raise FailedScan(failure)
    for invocation in run.invocations:
        causes = _errors(invocation)
        unread = [path for cause in causes for path in _files(run, cause)]
        general = [cause for cause in causes if not _files(run, cause)]
        fatal = any(cause.descriptor.id not in _HARMLESS_ERRORS for cause in general)
        failed = not invocation.execution_successful
        # Semgrep calls its run a success even when it could not parse its rules.
        if (fatal and (failed or not run.results)) or (failed and not causes):
            raise FailedScan(failure)
        if general:
            log.warning("%s: %s may have missed findings. %s", name, tool, _quoted(general))
        if failed and unread and not run.results:
            report.failure = failure
        report.unread += unread
        report.unread += (path for note in _notes(invocation) for path in _files_in_message(note))


def _notes(invocation: schema.Invocation) -> list[schema.Notification]:
    return [*invocation.tool_execution_notifications, *invocation.tool_configuration_notifications]


def _errors(invocation: schema.Invocation) -> list[schema.Notification]:
    return [note for note in _notes(invocation) if note.level == "error"]


def _files(run: schema.Run, note: schema.Notification) -> list[str]:
    paths = (_place(run, each.physical_location).path for each in note.locations)
    return [*filter(None, paths), *_files_in_message(note)]


def _files_in_message(note: schema.Notification) -> list[str]:
    return ["".join(groups) for groups in _UNREAD_IN_MESSAGE.findall(note.message.text)]


def _quoted(notes: list[schema.Notification]) -> str:
    texts = dict.fromkeys(" ".join((it.message.text or it.descriptor.id).split()) for it in notes)
    return " | ".join(text[:300] for text in list(texts)[:3])


def _is_problem(result: schema.Result) -> bool:
    """The kinds `review` and `open` count, since a person has to look at them."""
    return (
        result.kind not in ("pass", "notapplicable", "informational")
        and result.baseline_state != "absent"
        and not any(each.status == "accepted" for each in result.suppressions)
    )


def _finding(run: schema.Run, rules: sarif_rules.Rules, result: schema.Result) -> Finding:
    rule, owner = rules.of(result)
    rule_id = result.rule_id or result.rule.id or rule.id
    message = _text(result.message, owner.global_message_strings | rule.message_strings)
    package = sarif_rules.package(message, rule, _package_urls(run, result))
    ids = rules.cwes(rule, result) | sarif_rules.aliases(rule_id, rule, package)
    places = [_place(run, each.physical_location) for each in result.locations]
    target = schema.PhysicalLocation.model_construct(artifact_location=result.analysis_target)
    score = (rule.properties | result.properties).get("security-severity")
    return Finding(
        tool=run.tool.driver.name,
        rule=rule_id,
        ids=tuple(sorted(ids - {rule_id})),
        package=package,
        title=rule.short_description.text,
        message=message,
        places=[place for place in places if place.uri] or [_place(run, target)],
        level=result.level or rule.default_configuration.level,
        security_severity=None if score is None else str(score),
    )


def _text(message: schema.Message, templates: dict[str, schema.Message]) -> str:
    """A message's text or the template that it names, with its arguments filled in."""
    template = message.text or templates.get(message.id, message).text or message.markdown
    if message.text and not (message.arguments and re.search(r"\{\d+\}", template)):
        # Tools quote code in plain messages, and do not double its braces.
        return template
    values = {"{{": "{", "}}": "}"} | {f"{{{n}}}": it for n, it in enumerate(message.arguments)}
    return re.sub(r"\{\{|\}\}|\{\d+\}", lambda found: values.get(found[0], found[0]), template)


def _artifact(run: schema.Run, location: schema.ArtifactLocation) -> schema.Artifact:
    known = 0 <= location.index < len(run.artifacts)
    return run.artifacts[location.index] if known else schema.Artifact()


def _place(run: schema.Run, location: schema.PhysicalLocation) -> Place:
    file = location.artifact_location
    if not file.uri:
        file = _artifact(run, file).location
    path, base_id = file.uri, file.uri_base_id
    # Each base is used once, so that a chain which loops still ends.
    bases = dict(run.original_uri_base_ids) if path else {}
    while base_id in bases and not _ABSOLUTE.match(path):
        base = bases.pop(base_id)
        path = f"{base.uri.removesuffix('/')}/{path}" if base.uri else path
        base_id = base.uri_base_id
    # Tools write 0 or -1 for a line that they do not know.
    start, end = location.region.start_line, location.region.end_line
    return Place(file.uri, path, start if start > 0 else None, end if end > 0 else None)


def _package_urls(run: schema.Run, result: schema.Result) -> Iterator[object]:
    """The places where dependency-check names a package."""
    for location in result.locations:
        yield from (each.fully_qualified_name for each in location.logical_locations)
        yield _artifact(run, location.physical_location.artifact_location).properties.get("id1")
