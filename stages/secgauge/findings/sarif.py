"""Reading the findings of a SARIF 2.1.0 report, and whether its scan finished."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.records import parse_document
from secgauge.findings import sarif_rules
from secgauge.findings import sarif_schema as schema
from secgauge.findings.finding import Finding, Place, Scan
from secgauge.findings.names import advisories_in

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
_LEVELS = {"error": "high", "warning": "medium", "note": "low", "none": "informational"}
_SCORES = ((9, "critical"), (7, "high"), (4, "medium"), (0.1, "low"))


class FailedScan(BadInput):
    """The report is well formed, and says that the scan failed."""


def read_sarif(path: Path) -> Scan:
    return parse_sarif(read_text(path), path)


def parse_sarif(text: str, name: object) -> Scan:
    """A scan that failed as a whole is an error, never an empty list."""
    runs = parse_document(text, name, schema.Document).runs
    if not runs:
        raise BadInput(f"{name}: no `runs`, so it is no SARIF report; ask the tool for SARIF")
    report = Scan()
    for run in runs:
        if run.external_property_file_references.keys() & {"results", "driver", "extensions"}:
            raise BadInput(f"{name}: its results or rules are in other files; write it as one file")
        _add_failures(report, run, name)
        rules = sarif_rules.Rules(run)
        problems = filter(_is_problem, run.results or ())
        examples = (schema.Result.model_validate({"ruleId": rule.id}) for rule in rules.all())
        report.tools.append(_tool_name(run))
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


def _add_failures(report: Scan, run: schema.Run, name: object) -> None:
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
    paths = (_place(run, each.physical_location)[1].path for each in note.locations)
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
    located = [_place(run, each.physical_location) for each in result.locations]
    target = schema.PhysicalLocation.model_construct(artifact_location=result.analysis_target)
    located = [(uri, place) for uri, place in located if uri] or [_place(run, target)]
    places = [place for _, place in located]
    uri, first = located[0]
    if package or advisories_in(rule_id):
        # Dependency scanners write line 1 when they do not know the line.
        places = [Place(it.path) if it.line == (it.end_line or 1) == 1 else it for it in places]
    return Finding(
        tool=_tool_name(run),
        rule=rule_id,
        line=first.line,
        package=package,
        ids=tuple(sorted(ids - {rule_id})),
        path=uri,
        places=tuple(places),
        title=rule.short_description.text,
        description=message,
        severity=_severity(rule, result),
    )


def _tool_name(run: schema.Run) -> str:
    """`semgrep` for "Semgrep OSS"."""
    return run.tool.driver.name.lower().strip().partition(" ")[0]


def _severity(rule: schema.Rule, result: schema.Result) -> str | None:
    """By the score that GitHub's code scanning reads, where there is one."""
    try:
        score = float(str((rule.properties | result.properties).get("security-severity")))
    except ValueError:
        return _LEVELS.get(result.level or rule.default_configuration.level)
    return next((name for least, name in _SCORES if score >= least), "informational")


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


def _place(run: schema.Run, location: schema.PhysicalLocation) -> tuple[str, Place]:
    """The URI as it is written, and the place, whose path has its base folders before it."""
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
    return file.uri, Place(path, start if start > 0 else None, end if end > 0 else None)


def _package_urls(run: schema.Run, result: schema.Result) -> Iterator[object]:
    """The places where dependency-check names a package."""
    for location in result.locations:
        yield from (each.fully_qualified_name for each in location.logical_locations)
        yield _artifact(run, location.physical_location.artifact_location).properties.get("id1")
