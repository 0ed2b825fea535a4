"""Rows of an .xlsx workbook, as text."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from pathlib import Path
from xml.etree.ElementTree import fromstring

import fastexcel

from secgauge.core.archives import members
from secgauge.core.errors import BadInput
from secgauge.core.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS
from secgauge.core.sheets import TITLE_ROWS, Cells, find_header, heading, headings, under
from secgauge.core.validation import Converted

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+(\d+):[A-Z]+(\d+))"')


class _Faulty(str):
    """A cell that shows an error, such as #N/A."""


def workbook_rows(
    path: Path, required: Collection[str], read: Collection[str]
) -> Iterator[tuple[str, Cells]]:
    """From the one visible sheet with the required headings. `read`, if given, are all in use."""
    parts = dict(members(path, (".xml", ".rels"), MAX_FILE_BYTES, MAX_FILE_BYTES))
    for part in parts.items():
        _check_extent(*part)
    try:
        book = fastexcel.read_excel(path)
        sheets = {name: rows for name in book.sheet_names if (rows := _cells(book, name))}
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise BadInput(f"{path}: not a readable workbook ({cause}); save it again") from None
    tops = {
        (name, number): cells
        for name, rows in sheets.items()
        for number, cells in enumerate(rows[:TITLE_ROWS], 1)
    }
    name, start = find_header(tops, required, path)
    for (other, _), cells in tops.items():
        if other != name and set(required) <= set(map(heading, cells)):
            raise BadInput(
                f"{path}: the sheets {name!r} and {other!r} both hold cases; "
                "put them on one sheet, or hide one"
            )
    _check_unmerged(path, parts, name, start)
    header = headings(tops[name, start], f"{path}, sheet {name}, row {start}")
    for number, cells in enumerate(sheets[name][start:], start + 1):
        where, row = f"{path}, sheet {name}, row {number}", under(header, cells)
        for column in read or row:
            if isinstance(row.get(column), _Faulty):
                raise BadInput(f"{where}: {column}: the cell shows an error; correct or clear it")
        if any(row.values()):
            yield where, row


def _cells(book: fastexcel.ExcelReader, name: str) -> list[list[str]]:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if sheet.visible != "visible":
        return []
    texts, errors = sheet.to_arrow_with_errors()
    # Only a cell that is stored as a number or a date can be read as a date.
    dates = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="date").to_arrow()
    columns = [
        [
            Converted(text) if stored else (text or "").replace("\r\n", "\n")
            for text, stored in zip(column.to_pylist(), dated.is_valid().to_pylist(), strict=True)
        ]
        for column, dated in zip(texts.columns, dates.columns, strict=True)
    ]
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        columns[column][row] = _Faulty("#ERROR")
    return [list(row) for row in zip(*columns, strict=True)]


def _check_extent(name: str, content: bytes) -> None:
    """A sheet is held whole, from its first cell to its last, however empty it is between."""
    if cells := _FILLED_CELL.findall(content):
        letters = max({letters for letters, _ in cells}, key=lambda each: (len(each), each))
        height = max(int(number) for _, number in cells)
        width = reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)
        if width * height > MAX_SHEET_CELLS:
            raise BadInput(
                f"{name}: reaches {letters.decode()}{height}, over the limit of "
                f"{MAX_SHEET_CELLS:,} cells; clear the cells outside the table"
            )


def _check_unmerged(path: Path, parts: Mapping[str, bytes], sheet: str, header_row: int) -> None:
    """A label that is merged over several rows is stored for the first alone."""
    sheets = fromstring(parts[f"{path}/xl/workbook.xml"]).iterfind(".//{*}sheet")
    keys = next(each.attrib for each in sheets if each.get("name") == sheet)
    link = next(value for key, value in keys.items() if key.endswith("}id"))
    links = fromstring(parts[f"{path}/xl/_rels/workbook.xml.rels"])
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    for cells, first, last in _MERGED.findall(parts[f"{path}{posixpath.join('/xl', target)}"]):
        if header_row < int(first) < int(last):
            raise BadInput(
                f"{path}, sheet {sheet}: the cells {cells.decode()} are merged; "
                "unmerge them, and fill in each row"
            )
