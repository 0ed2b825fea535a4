"""OSV records, from a file, a folder or an archive such as osv.dev's all.zip."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secgauge.core.archives import json_records
from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, Placed, Record
from secgauge.core.validation import fold, validate
from secgauge.tracks.advisory import truth
from secgauge.tracks.advisory.cases import RATINGS

_PREFIX = re.compile(rf"\s*({RATINGS})\s*:\s*", re.IGNORECASE)
_NO_RATING = ("", "unknown", "none", "unspecified", "untriaged", "unassigned", "n/a")

log = logging.getLogger(__name__)


class _Score(Record):
    type: str
    score: str


class _Package(Record):
    name: Filled
    ecosystem: Filled


class _Range(Record):
    type: str
    events: list[dict[str, str]] = []


class _Rated(Record):
    severity: list[_Score] | None = None
    database_specific: dict[str, Any] | None = None
    ecosystem_specific: dict[str, Any] | None = None

    def labels(self) -> Iterator[str]:
        given = [
            (each or {}).get("severity")
            for each in (self.database_specific, self.ecosystem_specific)
        ]
        given += [score.score for score in self.severity or () if score.type == "Ubuntu"]
        words = (word.strip().lower() for word in given if isinstance(word, str))
        # Some publishers put a number or a vector here.
        return (word for word in words if word.isalpha() and word not in _NO_RATING)

    def is_unmaintained(self) -> bool:
        """RustSec's notice of an abandoned crate, whose `fixed` only closes the range."""
        return (self.database_specific or {}).get("informational") == "unmaintained"

    def vectors(self) -> list[str]:
        return [score.score for score in self.severity or ()]


class _Affected(_Rated):
    package: _Package | None = None
    ranges: list[_Range] | None = None


class _Osv(_Rated):
    id: Filled
    aliases: list[str] | None = None
    summary: str | None = None
    details: str | None = None
    published: str | None = None
    withdrawn: str | None = None
    affected: list[_Affected] | None = None


def read(path: Path) -> Iterator[Placed[dict[str, Any]]]:
    """A case for each record. Records that share an alias are one cluster, named by the first."""
    from networkx.utils import UnionFind

    withdrawn = without_text = 0
    advisories: list[Placed[dict[str, Any]]] = []
    aliases = UnionFind()
    for where, value in json_records(path):
        record = validate(_Osv, value, where)
        if record.withdrawn:
            withdrawn += 1
            continue
        aliases.union(*filter(None, map(fold, [record.id, *(record.aliases or ())])))
        if (advisory := _advisory(record, where))["description"]:
            advisories.append((where, advisory))
        else:
            without_text += 1
    for number, why in ((withdrawn, "withdrawn"), (without_text, "having no text")):
        if number:
            log.warning("%s: records left out as %s: %d", path, why, number)
    clusters: dict[str, str] = {}
    for name in sorted(advisory["id"] for _, advisory in advisories):
        clusters.setdefault(aliases[fold(name)], name)
    for where, advisory in advisories:
        yield where, advisory | {"cluster": clusters[aliases[fold(advisory["id"])]]}


def _advisory(record: _Osv, where: str) -> dict[str, Any]:
    affected = record.affected or []
    summary = record.summary or ""
    # Distributions put the label in front of the summary, where a system must not see it.
    if prefix := _PREFIX.match(summary):
        summary = summary[prefix.end() :]
    try:
        severity = (
            next(record.labels(), None)
            or max((word for each in affected for word in each.labels()), key=_order, default=None)
            or (prefix and prefix[1].lower())
            or truth.cvss_rating(record.vectors())
            or truth.cvss_rating([vector for each in affected for vector in each.vectors()])
        )
    except ValueError as error:
        raise BadInput(f"{where}: {error}; correct it") from None
    fixed = [
        event["fixed"]
        for each in affected
        for span in each.ranges or ()
        for event in span.events
        if span.type != "GIT" and event.get("fixed")
        if not (record.is_unmaintained() or each.is_unmaintained())
    ]
    packages = [
        {"name": each.package.name, "ecosystem": each.package.ecosystem.partition(":")[0]}
        for each in affected
        if each.package
    ]
    return {
        "id": record.id,
        "description": f"{summary.strip()}\n\n{(record.details or '').strip()}".strip(),
        "package": packages,
        "ecosystem": packages[0]["ecosystem"] if packages else None,
        "severity": severity,
        "fixed": [version for version in fixed if version.strip()],
        "published": record.published,
    }


def _order(word: str) -> int:
    return RATINGS.find(word)
