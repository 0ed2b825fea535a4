"""Reading users' records from JSON, JSON Lines, CSV and Parquet files."""

import csv
import io
import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from secgauge.core.errors import BadInput
from secgauge.core.files import read_bytes, read_text
from secgauge.core.validation import validate

MAX_TEXT_CHARS = 10_000_000

# Numbers stay as they were typed, so that version 1.10 is not read as 1.1.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")

Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
MaybeFilled = Annotated[
    Annotated[str, StringConstraints(strip_whitespace=True)] | None,
    AfterValidator(lambda text: text or None),
]


class Record(BaseModel):
    """One entry of a user's file. Keys that it does not know are the user's own business."""

    model_config = ConfigDict(frozen=True, str_max_length=MAX_TEXT_CHARS, defer_build=True)


R = TypeVar("R", bound=Record)
T = TypeVar("T")
Placed = tuple[str, T]
"""A value, after the file and line that it came from."""


def read_records(path: Path, model: type[R]) -> Iterator[Placed[R]]:
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    for where, row in read_rows(path, required):
        yield where, validate(model, row, where)


def read_rows(path: Path, required: list[str]) -> Iterator[Placed[Any]]:
    """A CSV file's header is the first row that has the `required` headings."""
    if path.suffix.lower() == ".parquet":
        rows = _parquet_rows(path)
    elif path.suffix.lower() in (".csv", ".tsv"):
        rows = _csv_rows(read_text(path), path, required)
    else:
        rows = json_values(read_text(path), path)
    for where, row in rows:
        if isinstance(row, dict):
            row = {heading(key): value for key, value in row.items()}
        yield where, row


def _parquet_rows(path: Path) -> Iterator[Placed[Any]]:
    import polars as pl

    try:
        frame = pl.read_parquet(read_bytes(path))
    except (pl.exceptions.PolarsError, OSError):
        raise BadInput(f"{path}: not a whole Parquet file; write it again") from None
    for number, row in enumerate(frame.fill_nan(None).iter_rows(named=True), 1):
        yield f"{path}, row {number}", row


def read_document(path: Path, model: type[R]) -> R:
    return parse_document(read_text(path), path, model)


def parse_document(text: str, name: object, model: type[R]) -> R:
    """The one JSON object that `text` holds."""
    values = [value for _, value in json_values(text, name)]
    if len(values) != 1:
        raise BadInput(f"{name}: holds {len(values)} JSON objects, not one; check the path")
    return validate(model, values[0], str(name))


def json_values(text: str, name: object) -> Iterator[Placed[Any]]:
    """Each JSON value of `text`, whether they stand a line each or in an array."""
    end, line, counted = 0, 1, 0
    while start := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        where = f"{name}, line {line}"
        try:
            value, end = _JSON.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            spot = f"line {error.lineno}, column {error.colno}"
            problem = error.msg.removesuffix(" at")
            raise BadInput(f"{where}: not valid JSON ({problem} at {spot}); correct it") from None
        except RecursionError:
            raise BadInput(f"{where}: nested too deeply; flatten or remove it") from None
        if isinstance(value, list):
            yield from ((f"{name}, record {n}", item) for n, item in enumerate(value, 1))
        else:
            yield where, value


def unique(items: Iterable[Placed[T]], key: Callable[[T], Hashable]) -> Iterator[Placed[T]]:
    """`items`, refusing the second one with the same id."""
    seen: dict[Hashable, str] = {}
    for where, item in items:
        if (name := key(item)) in seen:
            raise BadInput(
                f"{where}: duplicate id {name!r}, first used at {seen[name]}; "
                "rename or remove one of them"
            )
        seen[name] = where
        yield where, item


def heading(text: str) -> str:
    return "_".join(text.lower().split())


def _csv_rows(text: str, path: Path, required: list[str]) -> Iterator[Placed[Any]]:
    lines = list(io.StringIO(text))
    if not text.strip():
        return
    csv.field_size_limit(MAX_TEXT_CHARS)
    start, delimiter, header = _csv_header(lines, path, required)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    where = f"{path}, line {start + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                if len(cells) < len(header) or any(map(str.strip, cells[len(header) :])):
                    raise BadInput(
                        f"{where}: {len(cells)} cells under {len(header)} headings; fill the row, "
                        f"and put double quotes around a cell that holds {delimiter!r}"
                    )
                values = (cell if cell.strip() else None for cell in cells)
                yield where, dict(zip(header, values, strict=False))
            where = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise BadInput(f"{where}: not valid CSV ({error}); check the row's quotes") from None


def _csv_header(lines: list[str], path: Path, required: list[str]) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the first line that has the required headings."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [heading(cell) for cell in cells]
            if set(required) <= set(header):
                while not header[-1]:
                    header.pop()
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise BadInput(f"{path}, line {number}: two columns {twice[0]!r}; rename one")
                return number, delimiter, header
    raise BadInput(f"{path}, line 1: no header row with the columns {', '.join(required)}; add it")
