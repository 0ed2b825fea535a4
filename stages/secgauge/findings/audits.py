"""Reading finished audits: our JSONL, ScaBench's baseline JSON, or a SARIF file per contest."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AliasChoices, BeforeValidator, Field

from secgauge.core.errors import BadInput
from secgauge.core.files import files_in, read_text
from secgauge.core.json_text import json_values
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
from secgauge.core.validation import Folded
from secgauge.findings import sarif
from secgauge.findings.finding import Finding, Report, Scan
from secgauge.findings.names import cwes_in
from secgauge.findings.semgrep import semgrep_report

_SYNONYMS = {"moderate": "medium", "qa": "low"} | dict.fromkeys(
    ("info", "information", "gas", "optimization"), "informational"
)


def _standard(word: object) -> object:
    return _SYNONYMS.get(word, word) if isinstance(word, str) else word


Severity = Annotated[
    Literal["critical", "high", "medium", "low", "informational"],
    BeforeValidator(_standard),
    Folded,
]

SEVERITIES = get_args(get_args(Severity)[0])


def _as_text(place: object) -> object:
    """Models that audit give a place as text, as a list or as an object."""
    return json.dumps(place, ensure_ascii=False) if isinstance(place, list | dict) else place


def _first_number(line: object) -> int | None:
    """Models that audit give a line as 12, "L12" or "12-15"."""
    found = re.search(r"\d{1,9}", str(line))
    return int(found[0]) or None if found else None


_Line = Annotated[int | None, BeforeValidator(_first_number, json_schema_input_type=Any)]
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class FindingRecord(Record):
    """A finding as an auditor writes it."""

    id: Filled
    title: Filled
    description: MaybeFilled = None
    severity: Annotated[Severity | None, Folded] = None
    file: MaybeFilled = None
    location: Annotated[MaybeFilled, BeforeValidator(_as_text)] = None
    auditor: MaybeFilled = None
    """Which of a system's agents reported it."""

    def finding(self) -> Finding:
        return Finding.from_row(self.model_dump())


class _PlacedFinding(FindingRecord):
    """With the fields by which it is matched where there is no judge."""

    line: _Line = None
    end_line: _Line = None
    cwe: Any = None
    """One CWE or several, as numbers or names."""

    def finding(self) -> Finding:
        given = self.cwe if isinstance(self.cwe, list) else [self.cwe]
        names = (f"CWE-{each}" if str(each).isdecimal() else str(each) for each in given)
        ids = [cwe for name in names for cwe in sorted(cwes_in(name))]
        return Finding.from_row(self.model_dump(exclude={"cwe"}) | {"ids": ids})


class _Report(Record):
    findings: list[_PlacedFinding] | None = None
    error: MaybeFilled = None
    cost_usd: Cost | None = None


class Audit(Record):
    """One record a contest, so that an audit that found nothing differs from a missing one."""

    contest: Filled = Field(validation_alias=AliasChoices("contest", "project"))
    findings: list[_PlacedFinding]
    files_analyzed: int | None = None
    error: MaybeFilled = None
    unread: list[str] = []
    """The files that the auditor says it could not read."""
    cost_usd: Cost | None = None
    """What the audit cost, in US dollars."""

    def report(self, where: str) -> Report:
        """An audit that failed is `unrecorded`, and keeps its cost."""
        placed = ((f"{where}, finding {n}", each) for n, each in enumerate(self.findings, 1))
        findings = [each.finding() for _, each in unique(placed, lambda finding: finding.id)]
        if self.error is not None or self.files_analyzed == 0:
            return Report(cost_usd=self.cost_usd)
        status = Status.SKIPPED if self.unread else Status.OK
        return Report(status, findings, self.cost_usd, unread=self.unread or None)


def parse_report(text: str, name: str) -> Report:
    """One project's audit, as SARIF, as Semgrep's JSON, or as an object with `findings`."""
    if (report := scanner_report(text, name)) is not None:
        return report
    written = parse_document(text, name, _Report)
    if written.error or written.findings is None:
        raise BadInput(
            f"{name}: {written.error or 'has neither `findings` nor `runs` nor `results`'}"
        )
    return Audit(contest=name, findings=written.findings, cost_usd=written.cost_usd).report(name)


def scanner_report(text: str, name: str) -> Report | None:
    """None unless the text is SARIF or Semgrep's JSON."""
    values = [value for _, value in json_values(text, name)]
    if len(values) != 1 or not isinstance(values[0], dict):
        return None
    if values[0].get("runs") is not None:
        return whole_report(sarif.parse_sarif(text, name))
    if "results" in values[0] and "findings" not in values[0]:
        return semgrep_report(values[0], name)
    return None


def read_audits(path: Path) -> dict[str, Report]:
    """By the name of what was audited."""
    audits = dict(audit for _, audit in unique(_audits(path), lambda audit: audit[0]))
    if not audits:
        raise BadInput(
            f"{path} holds no audit; give it .json, .jsonl or .sarif files, or .vigilo folders"
        )
    return audits


def _audits(path: Path) -> Iterator[Placed[tuple[str, Report]]]:
    for file in files_in(path, ".json", ".jsonl", ".sarif"):
        if file.suffix.lower() == ".sarif":
            yield str(file), (file.stem, whole_report(sarif.read_sarif(file)))
        elif file.suffix.lower() == ".json" and (
            report := scanner_report(read_text(file), str(file))
        ):
            yield str(file), (file.stem, report)
        else:
            for where, audit in read_records(file, Audit):
                yield where, (audit.contest, audit.report(where))


def whole_report(scan: Scan) -> Report:
    """A scan of one project, with an id and a title for each finding."""
    if scan.failure:
        raise BadInput(scan.failure)
    seen: Counter[str] = Counter()
    findings = []
    for each in sorted(scan.findings, key=lambda finding: finding.description or ""):
        # Labels hang on the id, so it holds the path as written, and only the first of several.
        name = f"{each.rule}@{each.path or ''}:{each.line or 0}"
        seen[name] += 1
        texts = {
            "id": name if seen[name] == 1 else f"{name}#{seen[name]}",
            "title": each.title or each.rule or name,
            "description": each.description,
            "path": each.path,
        }
        trimmed: dict[str, Any] = {key: (text or "").strip() or None for key, text in texts.items()}
        findings.append(replace(each, **trimmed))
    status = Status.SKIPPED if scan.unread else Status.OK
    return Report(status, findings, unread=scan.unread or None)
