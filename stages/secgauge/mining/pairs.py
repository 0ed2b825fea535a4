"""A mined pair: a function before and after a fix, and the evidence for its labels."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from difflib import SequenceMatcher
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any

from secgauge.core.digest import digest
from secgauge.mining.advisories import Advisory
from secgauge.mining.changes import Changes
from secgauge.mining.fixes import Fix
from secgauge.mining.giveaways import hide_advisory_ids, shared_comments, source_of
from secgauge.mining.repository import Commit
from secgauge.mining.sources import Located

_ADVISORY_CHARS = 2000


class Basis(StrEnum):
    """Why a pair has its labels, or has none."""

    ONLY_FUNCTION = "only-function"
    NAMED = "named-by-advisory"
    UNCHANGED = "unchanged"
    ONE_OF_SEVERAL = "one-of-several"
    MESSAGE_ONLY = "message-only"
    FIXED_LATER = "unchanged-but-fixed-later"

    @property
    def is_faulty(self) -> bool:
        return self in (Basis.ONLY_FUNCTION, Basis.NAMED)

    @property
    def is_labelled(self) -> bool:
        return self.is_faulty or self is Basis.UNCHANGED

    @property
    def is_reference(self) -> bool:
        return self in (Basis.UNCHANGED, Basis.FIXED_LATER)


@dataclass(frozen=True)
class Version:
    """One side of a pair. It holds no parsed file, so that thousands fit in memory."""

    path: str
    name: str
    lines: tuple[int, int]
    column: int
    changed_lines: list[int]
    changed_span: tuple[int, int]
    """The first and last line of the change, with the unchanged line on each side of it."""
    source: str
    """As a system sees it."""
    code: str
    """A digest that is the same for copies that differ in comments and white space."""


@dataclass(eq=False)
class Pair:
    fix: Fix
    parent: Commit
    language: str
    before: Version
    after: Version
    edit: str
    """A digest of the lines that the fix removed and added, which a backport shares."""
    basis: Basis
    functions_changed: int
    unseen: list[str]
    advisories: dict[str, Advisory]
    repeats: list[Fix] = field(default_factory=list)
    still_faulty: str | None = None
    """The id of the pair whose faulty side is this one's after side."""
    cluster: str | None = None

    @cached_property
    def id(self) -> str:
        """Depends on the fix and the function alone, so it survives new commits and new clones."""
        place = [self.before.path, self.before.name, self.before.lines[0], self.before.column]
        return f"{self.fix.commit.id[:12]}-{digest(place)[:8]}"

    @property
    def functions(self) -> set[tuple[str, str, str]]:
        """The function's repository, file and name: twice, if the fix moved or renamed it."""
        return {(self.fix.repository.name, it.path, it.name) for it in (self.before, self.after)}

    def record(self, domain: str) -> dict[str, Any]:
        """As the pairs track reads it, without the sides' context."""
        advisories = [self.advisories[name] for name in sorted(self.advisories)]
        record: dict[str, Any] = {
            "id": self.id,
            "domain": domain,
            "language": self.language,
            "repository": self.fix.repository.name,
            "cluster": self.cluster,
            "path": hide_advisory_ids(self.before.path),
            "name": hide_advisory_ids(self.before.name),
            "cwe": [] if self.basis.is_reference else self.cwe,
            "unreviewed": not self.basis.is_labelled,
            "evidence": {
                "basis": self.basis,
                "found_by": sorted(
                    {way for it in (self.fix, *self.repeats) for way in it.found_by}
                ),
                "date": datetime.fromtimestamp(self.fix.commit.written_at, UTC).date().isoformat(),
                "subject": self.fix.commit.message.partition("\n")[0],
                "advisories": [
                    {"id": it.id, "published": it.published, "text": it.text[:_ADVISORY_CHARS]}
                    for it in advisories
                ],
                "functions_changed": self.functions_changed,
                "unseen": self.unseen,
                "repeats": [each.commit.id for each in self.repeats],
                "still_faulty": self.still_faulty,
            },
        }
        for side, version, commit in self.sides():
            record["evidence"][side] = {
                "commit": commit.id,
                "path": version.path,
                "name": version.name,
                "lines": version.lines,
                "changed_lines": version.changed_lines,
            }
            record[side] = {"source": version.source, "label": self.label(side)}
        return record

    def label(self, side: str) -> bool | None:
        """Whether the side is faulty; None if only a review can tell."""
        if side == "after" and self.still_faulty:
            return True
        return (side == "before" and self.basis.is_faulty) if self.basis.is_labelled else None

    @property
    def cwe(self) -> list[str]:
        return sorted({name for each in self.advisories.values() for name in each.cwe})

    def sides(self) -> list[tuple[str, Version, Commit]]:
        return [("before", self.before, self.parent), ("after", self.after, self.fix.commit)]


_MOST_UNSEEN_LISTED = 10


def changed_pairs(fix: Fix, parent: Commit, changes: Changes) -> Iterator[Pair]:
    """A pair for each changed function. Few of them have the evidence for a label."""
    names = Counter(before.function.name for before, _ in changes.changed)
    full_names = Counter(before.function.full_name for before, _ in changes.changed)
    functions = [before.function for before, _ in changes.changed]
    advisories = [each.without_callers(functions) for each in fix.advisories.values()]
    is_only = len(changes.changed) == 1 and not changes.unseen
    for before, after in changes.changed:
        function = before.function
        # A name cannot tell overloads apart.
        is_named = full_names[function.full_name] == 1 and any(
            each.names(function, names[function.name] > 1) for each in advisories
        )
        if not fix.is_known:
            basis = Basis.MESSAGE_ONLY
        elif is_only:
            basis = Basis.ONLY_FUNCTION
        else:
            basis = Basis.NAMED if is_named else Basis.ONE_OF_SEVERAL
        yield make_pair(fix, parent, changes, before, after, basis)


def make_pair(
    fix: Fix, parent: Commit, changes: Changes, before: Located, after: Located, basis: Basis
) -> Pair:
    sides = before, after
    kept = shared_comments(before.function, after.function)
    old_lines, new_lines = (side.function.text.split(b"\n") for side in sides)
    changed = _changed_lines(old_lines, new_lines)
    above, below = _margins(old_lines, new_lines)
    code = [[" ".join(line.split()) for line in source_of(it.function).split("\n")] for it in sides]
    versions = [
        Version(
            path=side.path,
            name=side.function.full_name,
            lines=(side.line, side.line + side.function.text.count(b"\n")),
            column=side.function.column,
            changed_lines=[side.line + offset for offset in offsets],
            changed_span=(side.line + above, side.line + side.function.text.count(b"\n") - below),
            source=source_of(side.function, kept),
            code=digest("".join(lines).replace(" ", "")),
        )
        for side, offsets, lines in zip(sides, changed, code, strict=True)
    ]
    old, new = (Counter(filter(None, lines)) for lines in code)
    # An edit that only reorders or indents lines is known by the whole function.
    edit = [old - new, new - old] if old != new else [each.source for each in versions]
    return Pair(
        fix,
        parent,
        language=before.function.piece.language.name,
        before=versions[0],
        after=versions[1],
        edit=digest(edit),
        basis=basis,
        functions_changed=len(changes.changed),
        unseen=changes.unseen[:_MOST_UNSEEN_LISTED],
        advisories=dict(fix.advisories),
    )


def _margins(old: list[bytes], new: list[bytes]) -> tuple[int, int]:
    """How many lines lie above and below the change, less the one that touches it at each end."""
    above = sum(takewhile(bool, map(eq, old, new)))
    below = sum(takewhile(bool, map(eq, old[above:][::-1], new[above:][::-1])))
    return max(above - 1, 0), max(below - 1, 0)


def _changed_lines(old: list[bytes], new: list[bytes]) -> list[list[int]]:
    """On each side, the offsets of the lines that differ, or of the line that follows a gap."""
    changed: list[set[int]] = [set(), set()]
    for kind, *ends in SequenceMatcher(None, old, new).get_opcodes():
        for side, lines in enumerate((old, new)) if kind != "equal" else ():
            start, end = ends[2 * side : 2 * side + 2]
            changed[side].update(range(start, end) or [min(start, len(lines) - 1)])
    return [sorted(offsets) for offsets in changed]
