"""Making pairs from a file that has one side on each row, as PrimeVul's files have."""

import logging
import re
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Literal

from secgauge.core.errors import BadInput
from secgauge.core.records import MaybeFilled, Placed
from secgauge.core.tables import Row
from secgauge.core.validation import Folded, validate
from secgauge.tracks.pairs.cases import CONTEXT
from secgauge.tracks.pairs.records import PairRecord, SideRecord

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*|^\s*[#@][^\n]*", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"(?<![\w:~])(?!func\b)([\w:~]+)\s*\(")
_HEAD_CHARS = 2000
_LEAST_SHARED_WORDS = 0.7

log = logging.getLogger(__name__)


class _SideRow(SideRecord):
    side: Annotated[Literal["before", "after"] | None, Folded] = None
    id: MaybeFilled = None
    repository: MaybeFilled = None
    commit: MaybeFilled = None
    path: MaybeFilled = None
    name: MaybeFilled = None

    def method(self) -> str:
        """The method's name: as given, or else the first word before a bracket."""
        found = _NAME.search(_COMMENT.sub("", self.source[:_HEAD_CHARS]))
        return self.name or (found[1] if found else self.source)


def pair_up(rows: Sequence[Placed[Row]], path: Path) -> list[Placed[PairRecord]]:
    """The pairs among `rows`, which have our keys. Rows without a partner are counted."""
    # PrimeVul writes an unknown file's name as "None".
    rows = [(at, row | {"path": None} if row.get("path") == "None" else row) for at, row in rows]
    sides = [validate(_SideRow, row, where) for where, row in rows]
    for (where, _), side in zip(rows, sides, strict=True):
        if side.label is None:
            raise BadInput(f"{where}: label: missing; add it, or name it in `fields.label`")
    partners = _by_id(sides) or _neighbours(sides) or _by_method(sides)
    if not partners:
        raise BadInput(
            f"{path}: has one side on each row, but no two rows are one method before and after "
            "a change; give the rows of a pair the same `id`, or use a paired file"
        )
    if alone := sorted(set(range(len(rows))).difference(*partners)):
        log.warning(
            "%s: rows left out as having no other side: %d of %d, of which %d faulty; "
            "the first is at %s",
            *(path, len(alone), len(rows), sum(bool(sides[n].label) for n in alone)),
            rows[alone[0]][0],
        )
    pairs = []
    for numbers in partners:
        before, after = sorted(numbers, key=lambda n: _place_in_pair(sides[n]))
        where, row = rows[before]
        splits = {str(rows[n][1].get("split")).strip().lower() for n in numbers}
        if len(splits) > 1:
            raise BadInput(f"{where}: split: differs at {rows[after][0]}, its other side; align it")
        shared = {key: value for key, value in row.items() if key not in CONTEXT}
        both = {"before": sides[before].model_dump(), "after": sides[after].model_dump()}
        pairs.append((where, validate(PairRecord, shared | both, where)))
    return pairs


def _place_in_pair(side: _SideRow) -> bool:
    """False sorts first: the side that is called `before`, or else the faulty one."""
    return side.side == "after" if side.side else not side.label


def _by_id(sides: Sequence[_SideRow]) -> list[list[int]]:
    """Rows with the same id, unless the ids are mostly those of single rows."""
    partners = _twos(sides, lambda side: side.id)
    return partners if 2 * len(partners) > len(sides) / 2 else []


def _neighbours(sides: Sequence[_SideRow]) -> list[list[int]]:
    """Rows two by two, if each two are a faulty and a clean side, and most are one method."""
    twos = [[n, n + 1] for n in range(0, len(sides) - 1, 2)]
    if any(sides[a].label == sides[b].label for a, b in twos):
        return []
    partners = [[a, b] for a, b in twos if _is_one_method(sides[a], sides[b])]
    return partners if len(partners) > len(twos) / 2 else []


def _is_one_method(one: _SideRow, other: _SideRow) -> bool:
    """By its name or, since a fix may rename it, by having most of its words in one commit."""
    if one.method() == other.method():
        return True
    words = [re.findall(r"\w+", side.source) for side in (one, other)]
    alike = SequenceMatcher(None, words[0], words[1]).quick_ratio() >= _LEAST_SHARED_WORDS
    return alike and (one.repository, one.commit) == (other.repository, other.commit)


def _by_method(sides: Sequence[_SideRow]) -> list[list[int]]:
    """A faulty and a clean row that alone have their method's name in their commit and file."""
    partners = _twos(sides, lambda side: (side.repository, side.commit, side.path, side.method()))
    return [[a, b] for a, b in partners if sides[a].label != sides[b].label]


def _twos(sides: Sequence[_SideRow], key: Callable[[_SideRow], Hashable]) -> list[list[int]]:
    """The numbers of the rows that share their key with exactly one other."""
    groups: dict[Hashable, list[int]] = {}
    for number, side in enumerate(sides):
        groups.setdefault(key(side), []).append(number)
    return [group for name, group in groups.items() if name is not None and len(group) == 2]
