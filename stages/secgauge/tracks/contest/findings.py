"""Reading finished audits: our JSONL, ScaBench's baseline JSON, or a SARIF file per contest."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field

from secgauge.core import sarif
from secgauge.core.errors import BadInput
from secgauge.core.files import files_in
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_records, unique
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
    severity: Severity | None = None
    file: MaybeFilled = None
    location: Annotated[MaybeFilled, BeforeValidator(_as_text)] = None


class Audit(Record):
    """One record a contest, so that an audit that found nothing differs from a missing one."""

    contest: Filled = Field(validation_alias=AliasChoices("contest", "project"))
    findings: list[Finding]
    files_analyzed: int | None = None
    error: MaybeFilled = None

    @property
    def failed(self) -> bool:
        return self.error is not None or self.files_analyzed == 0


def read_audits(path: Path) -> dict[str, Audit]:
    audits = {}
    for where, audit in unique(_audits(path), lambda audit: audit.contest):
        placed = ((f"{where}, finding {n}", each) for n, each in enumerate(audit.findings, 1))
        list(unique(placed, lambda finding: finding.id))
        audits[audit.contest] = audit
    if not audits:
        raise BadInput(f"{path} holds no audit; give it .json, .jsonl or .sarif files")
    return audits


def _audits(path: Path) -> Iterator[Placed[Audit]]:
    for file in files_in(path, ".json", ".jsonl", ".sarif"):
        if file.suffix.lower() == ".sarif":
            yield str(file), Audit(contest=file.stem, findings=list(_sarif_findings(file)))
        else:
            yield from read_records(file, Audit)


def _sarif_findings(path: Path) -> Iterator[Finding]:
    seen: Counter[str] = Counter()
    for result in sorted(sarif.read_sarif(path).findings, key=lambda result: result.message):
        name = f"{result.rule}@{result.uri or ''}:{result.line or 0}"
        seen[name] += 1
        yield Finding.model_validate(
            {
                "id": name if seen[name] == 1 else f"{name}#{seen[name]}",
                "title": result.title or result.rule or name,
                "description": result.message,
                "severity": _severity(result),
                "file": result.uri,
            }
        )


def _severity(result: sarif.Finding) -> str | None:
    """By the score that GitHub's code scanning reads, where there is one."""
    try:
        score = float(result.security_severity or "")
    except ValueError:
        return _LEVELS.get(result.level)
    return next((name for least, name in _SCORES if score >= least), "informational")
