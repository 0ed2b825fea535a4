"""Reading finished audits: our JSONL, ScaBench's baseline JSON, or a SARIF file per contest."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field

from secgauge.core.errors import BadInput
from secgauge.core.files import files_in
from secgauge.core.records import (
    Filled,
    MaybeFilled,
    Placed,
    Record,
    parse_document,
    read_records,
    unique,
)
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.core.validation import Folded
from secgauge.findings import sarif
from secgauge.tracks.contest.cases import Severity

_LEVELS = {"error": "high", "warning": "medium", "note": "low", "none": "informational"}
_SCORES = ((9, "critical"), (7, "high"), (4, "medium"), (0.1, "low"))


def _as_text(place: object) -> object:
    """Models that audit give a place as text, as a list or as an object."""
    return json.dumps(place, ensure_ascii=False) if isinstance(place, list | dict) else place


class Finding(Record):
    id: Filled
    title: Filled
    description: MaybeFilled = None
    severity: Annotated[Severity | None, Folded] = None
    file: MaybeFilled = None
    location: Annotated[MaybeFilled, BeforeValidator(_as_text)] = None
    auditor: MaybeFilled = None
    """Which of a system's agents reported it."""


class _Report(Record):
    findings: list[Finding] | None = None
    runs: list[object] | None = None
    error: MaybeFilled = None


class Audit(Record):
    """One record a contest, so that an audit that found nothing differs from a missing one."""

    contest: Filled = Field(validation_alias=AliasChoices("contest", "project"))
    findings: list[Finding]
    files_analyzed: int | None = None
    error: MaybeFilled = None
    unread: list[str] = []
    """The files that the auditor says it could not read."""

    @property
    def failed(self) -> bool:
        return self.error is not None or self.files_analyzed == 0

    def prediction(self) -> Row:
        findings = [each.model_dump() for each in sorted(self.findings, key=lambda each: each.id)]
        return {"status": Status.SKIPPED if self.unread else Status.OK, "findings": findings}


def parse_report(text: str, name: object, contest: str) -> Audit:
    """One contest's audit, as SARIF or as an object with `findings`."""
    report = parse_document(text, name, _Report)
    if report.runs is not None:
        return _from_sarif(sarif.parse_sarif(text, name), contest)
    if report.error or report.findings is None:
        raise BadInput(f"{name}: {report.error or 'has neither `findings` nor `runs`'}")
    return Audit(contest=contest, findings=_distinct(report.findings, str(name)))


def _distinct(findings: list[Finding], where: str) -> list[Finding]:
    placed = ((f"{where}, finding {n}", each) for n, each in enumerate(findings, 1))
    return [each for _, each in unique(placed, lambda finding: finding.id)]


def read_audits(path: Path) -> dict[str, Audit]:
    audits = {}
    for where, audit in unique(_audits(path), lambda audit: audit.contest):
        _distinct(audit.findings, where)
        audits[audit.contest] = audit
    if not audits:
        raise BadInput(
            f"{path} holds no audit; give it .json, .jsonl or .sarif files, or .vigilo folders"
        )
    return audits


def _audits(path: Path) -> Iterator[Placed[Audit]]:
    for file in files_in(path, ".json", ".jsonl", ".sarif"):
        if file.suffix.lower() == ".sarif":
            yield str(file), _from_sarif(sarif.read_sarif(file), file.stem)
        else:
            yield from read_records(file, Audit)


def _from_sarif(log: sarif.Log, contest: str) -> Audit:
    if log.failure:
        raise BadInput(log.failure)
    return Audit(contest=contest, findings=list(_sarif_findings(log)), unread=log.unread)


def _sarif_findings(log: sarif.Log) -> Iterator[Finding]:
    seen: Counter[str] = Counter()
    for result in sorted(log.findings, key=lambda result: result.message):
        # Labels hang on the id, so it holds the URI as written, and only the first of several.
        place = result.places[0]
        name = f"{result.rule}@{place.uri}:{place.line or 0}"
        seen[name] += 1
        yield Finding.model_validate(
            {
                "id": name if seen[name] == 1 else f"{name}#{seen[name]}",
                "title": result.title or result.rule or name,
                "description": result.message,
                "severity": _severity(result),
                "file": place.uri,
            }
        )


def _severity(result: sarif.Finding) -> str | None:
    """By the score that GitHub's code scanning reads, where there is one."""
    try:
        score = float(result.security_severity or "")
    except ValueError:
        return _LEVELS.get(result.level)
    return next((name for least, name in _SCORES if score >= least), "informational")
