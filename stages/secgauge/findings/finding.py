"""One thing that a scanner or an auditor reported, and all that it reported on one project."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from secgauge.core.status import Status
from secgauge.findings.names import cwes_in

_PATH_AND_LINES = re.compile(r"(\S+\.\w+)(?::L?|#L)(\d{1,9})(?:\s*-\s*L?(\d{1,9}))?")
_LINES = re.compile(r"(?:^|\blines?\W{0,3}|\bL)(\d{1,9})\b(?:\s*-\s*L?(\d{1,9}))?", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    path: str
    line: int | None = None
    end_line: int | None = None


@dataclass(frozen=True)
class Finding:
    """A scanner gives a rule and a line, an auditor a title and a description, and SARIF both."""

    tool: str = ""
    rule: str = ""
    line: int | None = None
    end_line: int | None = None
    package: str | None = None
    ids: tuple[str, ...] = ()
    """The rule's other names: an advisory's aliases, or CWEs."""
    path: str | None = None
    """Its file, as the tool wrote it."""
    places: tuple[Place, ...] = ()
    """Every place at which it occurs, where the tool gives several or splits the path."""
    id: str | None = None
    """What labels and a judge's verdicts call it."""
    title: str | None = None
    description: str | None = None
    severity: str | None = None
    location: str | None = None
    """Its place in the auditor's own words."""
    auditor: str | None = None
    """Which of a system's agents reported it."""

    def at_each_place(self) -> Iterator[Self]:
        if not self.places:
            yield self
        for place in self.places:
            yield replace(self, places=(), **vars(place))

    def in_fields(self) -> Self:
        """An auditor's finding, with the place and CWEs that it gave in words as fields."""
        if self.rule:
            return self
        path, lines = self.path, (self.line, self.end_line)
        if spot := _PATH_AND_LINES.search(f"{path or ''} {self.location or ''}"):
            path = spot[1] if not path or spot[0] in path else path
        spot = spot or _LINES.search(self.location or "")
        if spot and not self.line:
            start, end = spot.groups()[-2:]
            lines = int(start) or None, int(end) if end else None
        named = cwes_in(self.title or "") or cwes_in(self.description or "")
        ids = self.ids or tuple(sorted(named))
        rule = ids[0] if ids else "other"
        return replace(
            self, tool="auditor", rule=rule, ids=ids, path=path, line=lines[0], end_line=lines[1]
        )

    def bare(self) -> Iterator["Finding"]:
        """One for each of its places, with no text and no path."""
        for each in self.at_each_place():
            yield Finding(each.tool, each.rule, each.line, each.end_line, each.package, each.ids)

    def row(self) -> dict[str, Any]:
        """As it is stored, where its path is called `file`."""
        fields = vars(self) | {"file": self.path, "path": None, "places": None}
        return {name: value for name, value in fields.items() if value is not None}

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        fields: dict[str, Any] = row | {"ids": tuple(row.get("ids") or ())}
        return cls(path=fields.pop("file", None), **fields)


@dataclass
class Scan:
    """What one run of a scanner says, before that is sorted into cases."""

    findings: list[Finding] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    rules: list[Finding] = field(default_factory=list)
    """For each rule that the report describes, the finding that it would give."""
    unread: list[str] = field(default_factory=list)
    """The files that the tool says it could not read."""
    read: list[str] | None = None
    """The files that it did read, where it says."""
    checked: list[str] = field(default_factory=list)
    """The files on which some rule passed or failed, where it says."""
    failure: str | None = None
    """The message for a run that failed on `unread` files and found nothing in any other.

    Only the caller knows whether those were some of the input, or all of it, or the tool's rules.
    """

    def at_each_place(self) -> Iterator[Finding]:
        return (each for finding in self.findings for each in finding.at_each_place())


@dataclass(frozen=True)
class Report:
    """A program's answer on one project. `commits` to `outside_code` need a checkout."""

    status: Status = Status.UNRECORDED
    findings: Sequence[Finding] = ()
    cost_usd: float | None = None
    commits: list[str] | None = None
    withheld: list[str] | None = None
    outside_code: list[str] | None = None
    """The files that its findings name and that are not in the code."""
    unread: list[str] | None = None
    """The files that the program says it could not read."""

    def row(self) -> dict[str, Any]:
        known = {name: value for name, value in vars(self).items() if value is not None}
        return known | {"findings": [finding.row() for finding in self.findings]}

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        findings = [Finding.from_row(each) for each in row["findings"]]
        fields: dict[str, Any] = row | {"status": Status(row["status"]), "findings": findings}
        return cls(**fields)
