"""An advisory as a case: its stored form, and what can be read off its text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from secgauge.core.tables import Row, Schema
from secgauge.core.validation import fold
from secgauge.tracks.advisory.ecosystems import ecosystem_of

LONG_TEXT = 2000

CASES = Schema(
    "advisory/cases",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("description", pa.string()),
        ("installed", pa.string()),
        ("packages", pa.list_(pa.struct([("name", pa.string()), ("ecosystem", pa.string())]))),
        ("severity", pa.string()),
        ("action", pa.string()),
        ("fixed", pa.list_(pa.string())),
        ("ecosystem", pa.string()),
        ("year", pa.string()),
        ("stated_rating", pa.string()),
        ("package_in_text", pa.bool_()),
        ("fix_in_text", pa.bool_()),
        ("fix_buried", pa.bool_()),
    ],
)

RATINGS = "negligible|low|moderate|medium|important|high|critical"
_STATED = re.compile(
    rf"\b(?:severity|rating|rate[sd]?|impact|priority|classified|classed)\b[\s:*#\"'(=-]*"
    rf"(?:(?:is|it|this|as|of|the|issue|flaw|level|update)\b[\s:*\"'(]+){{0,4}}({RATINGS})\b"
    rf"|\b({RATINGS})[\s*-]+(?:severity|priority|security (?:impact|update))\b"
    rf"|^\W*({RATINGS})\W?:"
)


@dataclass(frozen=True)
class Advisory:
    id: str
    description: str
    packages: Sequence[tuple[str, str | None]]
    """Each affected package's name and ecosystem."""
    severity: str | None
    """The label as its publisher words it. Params turn it into a class."""
    action: str | None
    fixed: Sequence[str]
    installed: str | None = None
    published: str | None = None
    cluster: str | None = None

    def row(self) -> Row:
        text = self.description.lower()
        spelt = {(name, ecosystem_of(system) or system) for name, system in self.packages}
        packages = sorted(spelt, key=str)
        fixed = sorted(set(self.fixed))
        spots = [spot for version in fixed if (spot := _find(_upstream(version), text)) >= 0]
        return {
            "case_id": self.id,
            "cluster": self.cluster or self.id,
            "description": self.description,
            "installed": self.installed,
            "packages": [{"name": name, "ecosystem": system} for name, system in packages],
            "severity": self.severity,
            "action": self.action,
            "fixed": fixed,
            "ecosystem": min((_slice(each) for _, each in self.packages if each), default=None),
            "year": year_of(self.published or ""),
            "stated_rating": stated_rating(text),
            "package_in_text": any(_find(name, text) >= 0 for name, _ in packages),
            "fix_in_text": bool(spots),
            "fix_buried": len(text) >= LONG_TEXT and 0.2 <= min(spots or [0]) / len(text) <= 0.8,
        }


def _slice(ecosystem: str) -> str:
    """`pypi` and `PyPI` are one slice, while `Debian:11` stays as it was given, for `only`."""
    name = ecosystem_of(ecosystem)
    return name if name and fold(name) == fold(ecosystem) else ecosystem


def year_of(date: str) -> str | None:
    found = re.search(r"\b(19|20)\d\d", date)
    return found[0] if found else None


def stated_rating(lowercase_text: str) -> str | None:
    """The word in which a text rates itself, as in "Severity: Important"."""
    found = _STATED.search(lowercase_text)
    return next(filter(None, found.groups())) if found else None


def _upstream(version: str) -> str:
    return version.rpartition(":")[2].removeprefix("v")


_JOINED_BEFORE = re.compile(r"(?:[^\Wv]|\wv|\w[.-])\Z")
_JOINED_AFTER = re.compile(r"\w|[.-]\w")


def _find(word: str, text: str) -> int:
    """Where `word` stands by itself: not `1.2` in `1.2.3`, nor `libxml` in `libxml2`."""
    word = word.lower()
    spot = text.find(word)
    while spot >= 0 and (
        _JOINED_BEFORE.search(text, max(0, spot - 2), spot)
        or _JOINED_AFTER.match(text, spot + len(word))
    ):
        spot = text.find(word, spot + 1)
    return spot
