"""Rows under a header row, from CSV text or from a workbook's sheet."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from secgauge.core.errors import BadInput
from secgauge.core.limits import MAX_TEXT_CHARS
from secgauge.core.validation import fold

TITLE_ROWS = 20
"""How far down a header row is looked for."""

K = TypeVar("K")
Cells = dict[str, str | None]


@lru_cache(maxsize=4096)
def heading(text: str) -> str:
    return "_".join(fold(text).split())


def find_header(
    candidates: Mapping[K, Sequence[str]], required: Collection[str], name: object
) -> K:
    """The first row that has the required headings."""
    lacking = {
        key: [wanted for wanted in required if wanted not in map(heading, cells)]
        for key, cells in candidates.items()
        if any(map(str.strip, cells))
    }
    nearest = min(lacking, key=lambda key: len(lacking[key]), default=None)
    if nearest is not None and not lacking[nearest]:
        return nearest
    problem = f"{name}: no header row with the columns {', '.join(required)}"
    if nearest is None or len(lacking[nearest]) == len(required):
        raise BadInput(f"{problem}; add it")
    found = ", ".join(filter(None, (cell.strip()[:30] for cell in candidates[nearest][:20])))
    raise BadInput(
        f"{problem}: the row {found!r} lacks {', '.join(lacking[nearest])}; rename or add a column"
    )


def headings(cells: Sequence[str], where: str) -> list[str]:
    header = [heading(cell) for cell in cells]
    while not header[-1]:
        header.pop()
    seen = set()
    for name in filter(None, header):
        if name in seen:
            raise BadInput(f"{where}: two columns {name!r}; rename one")
        seen.add(name)
    return header


def under(header: Iterable[str], cells: Iterable[str]) -> Cells:
    pairs = zip(header, cells, strict=False)
    return {name: cell if cell.strip() else None for name, cell in pairs if name}


def csv_rows(text: str, name: object, required: Collection[str]) -> Iterator[tuple[str, Cells]]:
    if not text.strip():
        return
    lines = list(io.StringIO(text))
    csv.field_size_limit(MAX_TEXT_CHARS)
    where = f"{name}, line 1"
    try:
        tops = {
            (number, delimiter): next(
                csv.reader([line], delimiter=delimiter, skipinitialspace=True), []
            )
            for number, line in enumerate(lines[:TITLE_ROWS], 1)
            for delimiter in ",;\t|"
        }
        # With no column to look for, the delimiter is the one that splits the most.
        tops = dict(sorted(tops.items(), key=lambda top: (top[0][0], -len(top[1]))))
        start, delimiter = find_header(tops, required, name)
        header = headings(tops[start, delimiter], f"{name}, line {start}")
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        where = f"{name}, line {start + 1}"
        for cells in reader:
            if cells == ["```"]:
                raise BadInput(f"{where}: a Markdown fence is no row; remove the lines with ```")
            if any(map(str.strip, cells)):
                if len(cells) < len(header) or any(map(str.strip, cells[len(header) :])):
                    raise BadInput(
                        f"{where}: {len(cells)} cells under {len(header)} headings; fill the row, "
                        f"and put double quotes around a cell that holds {delimiter!r}"
                    )
                yield where, under(header, cells)
            where = f"{name}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise BadInput(f"{where}: not valid CSV ({error}); check the row's quotes") from None
