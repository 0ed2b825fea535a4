"""Reading Semgrep's JSON, which other scanners and agents write too."""

import re
from collections import Counter
from typing import Any

from pydantic import BaseModel

from secgauge.core.errors import BadInput
from secgauge.core.status import Status
from secgauge.core.validation import validate
from secgauge.findings.finding import Finding, Report

_CWE = re.compile(r"\s*(?:cwe[-_:\s]*)?0*(\d+)\b", re.IGNORECASE)
_SEVERITIES = {"error": "high", "warning": "medium", "info": "low"}


class _Position(BaseModel):
    line: int | None = None


class _Metadata(BaseModel):
    cwe: list[str | int] | str | int | None = None


class _Extra(BaseModel):
    message: str | None = None
    severity: str | None = None
    metadata: _Metadata | None = None
    is_ignored: bool | None = None


class _Result(BaseModel):
    check_id: str | None = None
    path: str
    start: _Position = _Position()
    end: _Position = _Position()
    extra: _Extra = _Extra()

    def cwes(self) -> tuple[str, ...]:
        given = self.extra.metadata.cwe if self.extra.metadata else None
        found = (_CWE.match(str(each)) for each in (given if isinstance(given, list) else [given]))
        return tuple(f"CWE-{each[1]}" for each in found if each)


class _Error(BaseModel):
    level: str | None = None
    message: str = ""
    path: str | None = None


class _Document(BaseModel):
    results: list[_Result]
    errors: list[_Error | str] = []


def semgrep_report(value: dict[str, Any], name: str) -> Report:
    """The findings in the report's own order. A scan that failed as a whole is an error."""
    document = validate(_Document, value, name)
    errors = [
        _Error(level="error", message=each) if isinstance(each, str) else each
        for each in document.errors
    ]
    fatal = [each.message for each in errors if each.level == "error" and not each.path]
    if fatal and not document.results:
        raise BadInput(f"{name}: the tool did not finish its scan; run it again. {fatal[0][:300]}")
    seen: Counter[str] = Counter()
    findings = []
    for result in document.results:
        if result.extra.is_ignored:
            continue
        start, end = (
            it.line if 0 < (it.line or 0) < 2**31 else None for it in (result.start, result.end)
        )
        rule, severity = result.check_id or "other", (result.extra.severity or "").lower()
        place = f"{rule}@{result.path}:{start or 0}"
        seen[place] += 1
        findings.append(
            Finding(
                tool="semgrep",
                rule=rule,
                line=start,
                end_line=end,
                ids=result.cwes(),
                path=result.path,
                id=place if seen[place] == 1 else f"{place}#{seen[place]}",
                title=rule,
                description=result.extra.message,
                severity=_SEVERITIES.get(severity),
            )
        )
    unread = sorted({each.path for each in errors if each.path})
    return Report(Status.SKIPPED if unread else Status.OK, findings, unread=unread or None)
