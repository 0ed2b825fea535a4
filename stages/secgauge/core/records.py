"""Reading users' records from JSON, JSON Lines, CSV, .xlsx and Parquet files."""

import logging
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator

from secgauge.core.errors import BadInput
from secgauge.core.files import read_bytes, read_text
from secgauge.core.json_text import json_values as json_values
from secgauge.core.limits import MAX_TEXT_CHARS
from secgauge.core.sheets import csv_rows
from secgauge.core.sheets import heading as heading
from secgauge.core.validation import validate

_CSV = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")

log = logging.getLogger(__name__)

Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
MaybeFilled = Annotated[
    Annotated[str, StringConstraints(strip_whitespace=True)] | None,
    AfterValidator(lambda text: text or None),
]


class Record(BaseModel):
    """One entry of a user's file. Keys that it does not know are the user's own business."""

    model_config = ConfigDict(frozen=True, str_max_length=MAX_TEXT_CHARS, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, data: Any) -> Any:
        fields = cls.__pydantic_fields__
        if not isinstance(data, dict):
            return data
        respelt = {heading(str(key)): data[key] for key in data.keys() - fields.keys()}
        return {key: respelt[key] for key in respelt.keys() & fields.keys()} | data


R = TypeVar("R", bound=Record)
T = TypeVar("T")
Placed = tuple[str, T]
"""A value, after the file and line that it came from."""


def read_records(
    path: Path, model: type[R], read_elsewhere: Collection[str] = ()
) -> Iterator[Placed[R]]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    required = [name for name, field in fields.items() if field.is_required()]
    unread: list[str] = []
    for where, row in read_rows(path, required, fields):
        yield where, validate(model, row, where)
        if path.suffix.lower() in _CSV + _WORKBOOKS:
            unread = [name for name in row if name not in (*fields, *read_elsewhere)]
    if unread:
        # One of them may be an optional column under another name.
        log.warning("%s: columns that are not read: %s", path, ", ".join(unread))


def read_rows(
    path: Path, required: Collection[str], read: Collection[str] = ()
) -> Iterator[Placed[Any]]:
    """Each entry, with its keys in lower case. A header row is known by the `required` ones."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise BadInput(f"{path}: {suffix} files are not read; save it as .xlsx or as CSV UTF-8")
    if suffix in _WORKBOOKS:
        from secgauge.core.workbooks import workbook_rows

        yield from workbook_rows(path, required, read)
    elif suffix in _CSV:
        yield from csv_rows(read_text(path), path, required)
    else:
        rows = _parquet_rows(path) if suffix == ".parquet" else json_values(read_text(path), path)
        for where, row in rows:
            yield where, _respelt(row, where) if isinstance(row, dict) else row


def _parquet_rows(path: Path) -> Iterator[Placed[Any]]:
    import polars as pl

    try:
        frame = pl.read_parquet(read_bytes(path))
    except (pl.exceptions.PolarsError, OSError):
        raise BadInput(f"{path}: not a whole Parquet file; write it again") from None
    for number, row in enumerate(frame.fill_nan(None).iter_rows(named=True), 1):
        yield f"{path}, row {number}", row


def _respelt(row: dict[str, Any], where: str) -> dict[str, Any]:
    respelt = {heading(key): value for key, value in row.items()}
    for key, value in row.items() if len(respelt) < len(row) else ():
        if respelt[heading(key)] != value:
            raise BadInput(f"{where}: two keys {heading(key)!r}; rename one")
    return respelt


def read_document(path: Path, model: type[R]) -> R:
    return parse_document(read_text(path), path, model)


def parse_document(text: str, name: object, model: type[R]) -> R:
    """The one JSON object that `text` holds."""
    values = [value for _, value in json_values(text, name)]
    if len(values) != 1:
        raise BadInput(f"{name}: holds {len(values)} JSON objects, not one; check the path")
    return validate(model, values[0], str(name))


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
