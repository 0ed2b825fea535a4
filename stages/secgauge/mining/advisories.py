"""What OSV records say about fixes: their commits, their CWEs and the functions at fault."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from secgauge.core.archives import json_records
from secgauge.core.records import Filled, Record
from secgauge.core.validation import validate
from secgauge.mining.parsing import Function
from secgauge.mining.repository import name_in_url

_COMMIT_URL = re.compile(
    r"(?i)(?P<repository>.*?)(?:/-|/pull/\d+)?(?:/commits?/(?:\?(?:.*&)?id=)?|/\+/|[;?]h=)"
    r"(?P<commit>[0-9a-f]{7,64})\b"
)
_ISSUE_URL = re.compile(r"(?P<repository>.*?)(?:/-)?/(?:issues|pull)/(?P<number>\d+)/?(?:#.*)?")
_CWE = re.compile(r"(?i)(?:\bCWE-|cwe\.mitre\.org/data/definitions/)0*(\d+)")
_NOT_FIXES = ("INTRODUCED", "EVIDENCE")


class _Reference(Record):
    type: str = ""
    url: str = ""


class _Range(Record):
    type: str
    repo: str = ""
    events: list[dict[str, Any]] = []


class _Package(Record):
    name: str = ""


class _Affected(Record):
    package: _Package | None = None
    ranges: list[_Range] | None = None
    database_specific: dict[str, Any] | None = None
    ecosystem_specific: dict[str, Any] | None = None


class _Osv(Record):
    id: Filled
    aliases: list[str] | None = None
    summary: str | None = None
    details: str | None = None
    published: str | None = None
    withdrawn: str | None = None
    references: list[_Reference] | None = None
    affected: list[_Affected] | None = None
    database_specific: dict[str, Any] | None = None


@dataclass(frozen=True)
class Advisory:
    id: str
    aliases: tuple[str, ...]
    published: str | None
    is_withdrawn: bool
    cwe: frozenset[str]
    text: str
    symbols: frozenset[str]
    """The functions that it lists, as Go's and RustSec's records do."""
    commits: tuple[tuple[str, str], ...]
    """Each fix's repository, as OWNER/NAME, and its hash, which may be abbreviated."""
    issues: tuple[tuple[str, str], ...]
    """The repository and number of each issue or pull request that reports or fixes it."""
    projects: frozenset[str]
    """The names of its packages and repositories."""

    def without_callers(self, changed: Sequence[Function]) -> "Advisory":
        """The advisory without the symbols that it may list only because they reach the flaw.

        Go's records add every exported function that calls a faulty one. So an exported symbol
        is evidence only if the fix changed no other, or changed all of them.
        """
        in_go = {each.full_name for each in changed if each.piece.language.name == "go"}
        listed = self.symbols & in_go
        if len(listed) < 2 or listed == self.symbols:
            return self
        unexported = (name for name in listed if not name.rpartition(".")[2][:1].isupper())
        return replace(self, symbols=frozenset(unexported))

    def names(self, function: Function, is_ambiguous: bool) -> bool:
        """Whether it names the function as code, and not just uses a word such as "open".

        Where the fix changed several functions of that name, it must name the class too.
        """
        name = re.escape(function.name)
        forms = [rf"{re.escape(owner)}(?:\.|::|#|->){name}" for owner in function.scope[-1:]]
        if not is_ambiguous:
            if function.name in self.symbols:
                return True
            forms += [rf"{name}(?=\()", rf"(?<=`){name}(?=`)"]
            forms += [
                rf"(?<=function )`?{name}(?= in | of )",
                rf"(?<=[Tt]he ){name} (?:function|method)",
            ]
            if re.search(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|^_[a-z]", function.name):
                forms.append(name)
        # A file's name is not a function's.
        pattern = rf"(?<![\w/])(?:{'|'.join(forms)})(?![\w/]|\.[a-z]{{1,4}}\b)"
        return bool(forms and re.search(pattern, " ".join([self.text, *sorted(self.symbols)])))


def read_advisories(path: Path) -> Iterator[Advisory]:
    for where, value in json_records(path):
        record = validate(_Osv, value, where)
        affected, references = record.affected or [], record.references or []
        text = " ".join(f"{record.summary or ''} {record.details or ''}".split())
        specific = [record.database_specific, *(each.database_specific for each in affected)]
        urls = [each.url for each in references]
        cwe = _CWE.findall(str(specific)) or _CWE.findall(" ".join([text, *urls]))
        commits = tuple(dict.fromkeys(_fix_commits(affected, references)))
        packages = [each.package.name.lower() for each in affected if each.package]
        yield Advisory(
            id=record.id,
            aliases=tuple(record.aliases or ()),
            published=record.published and record.published[:10],
            is_withdrawn=bool(record.withdrawn),
            cwe=frozenset(f"CWE-{number}" for number in cwe),
            text=text,
            symbols=frozenset(
                name for each in affected for name in _symbols(each.ecosystem_specific)
            ),
            commits=commits,
            issues=tuple(_issues(references)),
            projects=frozenset([*packages, *(repository for repository, _ in commits)]),
        )


def _fix_commits(affected: list[_Affected], references: list[_Reference]) -> list[tuple[str, str]]:
    """GitHub's records give their fixes the type WEB, so a link of nearly any type counts."""
    ranges = [it for each in affected for it in each.ranges or () if it.type.upper() == "GIT"]
    events = [(each.repo, event) for each in ranges for event in each.events]
    introduced = [str(event.get("introduced", "")).lower() for _, event in events]
    found = [(url, str(event["fixed"])) for url, event in events if "fixed" in event]
    for reference in references:
        link = _COMMIT_URL.match(reference.url.strip())
        if not link or reference.type.upper() in _NOT_FIXES:
            continue
        if not any(each.startswith(link["commit"].lower()) for each in introduced):
            found.append((link["repository"], link["commit"]))
    return [
        (name_in_url(url) or url, commit.lower())
        for url, commit in found
        if re.fullmatch(r"[0-9a-fA-F]{7,64}", commit)
    ]


def _issues(references: list[_Reference]) -> Iterator[tuple[str, str]]:
    """A link of another type may be mere background, or the change that brought the flaw."""
    for reference in references:
        link = _ISSUE_URL.fullmatch(reference.url.strip())
        types = ("FIX",) if "/pull/" in reference.url else ("FIX", "REPORT")
        if link and reference.type.upper() in types and (name := name_in_url(link["repository"])):
            yield name, link["number"]


def _symbols(value: Any, is_listed: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _symbols(inner, key in ("symbols", "functions", "affected_functions"))
    elif isinstance(value, list):
        for inner in value:
            yield from _symbols(inner, is_listed)
    elif is_listed and isinstance(value, str):
        yield value
