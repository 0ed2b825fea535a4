"""A pair as users write it, under our keys or under those that `fields` names."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, model_validator

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import MaybeFilled, Placed, Record, heading, read_rows
from secgauge.core.validation import Folded, as_list, validate
from secgauge.tracks.pairs.cases import SIDES
from secgauge.tracks.pairs.questions import Domain

_ALSO_CALLED = {"id": ["pair_id"], "repository": ["repo", "project"], "path": ["file"]}
_ABSENT = object()
_LABEL_KEYS = {f"{side}_label" for side in SIDES}
_CWE = re.compile(r"^(?:CWE[-_ ]?)?0*(\d+)(?:\.0)?$")
_LABEL = re.compile(r"(^|[-_.])labels?($|[-_.])")


def _from_cell(value: Any) -> Any:
    """A spreadsheet's cell holds a list as JSON, or an entry a line."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if re.match(r'\s*\[\s*["{\]]', value) else value.splitlines()
    except (ValueError, RecursionError):
        raise ValueError("starts as a JSON list but is none; correct it") from None


def _label(value: Any) -> Any:
    return (value.strip().removesuffix(".0") or None) if isinstance(value, str) else value


def _cwes(value: Any) -> Any:
    names = as_list(value if isinstance(value, list | None) else str(value))
    return sorted({_CWE.sub(r"CWE-\1", str(name).strip().upper()) for name in names})


def _code(source: str) -> str:
    if not source.strip():
        raise ValueError("empty; fill it in")
    return source


_Cell = BeforeValidator(_from_cell)
Label = Annotated[bool | None, BeforeValidator(_label)]
Code = Annotated[str, AfterValidator(_code)]


class Method(Record):
    name: str
    source: str


class Context(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    imports: Annotated[list[str] | None, _Cell] = None
    callers: Annotated[list[Method] | None, _Cell] = None
    callees: Annotated[list[Method] | None, _Cell] = None
    edges: Annotated[list[str] | None, _Cell] = None


class SideRecord(Context):
    source: Code
    label: Label = None

    @model_validator(mode="before")
    @classmethod
    def _bare_source(cls, data: Any) -> Any:
        if data is None:
            raise ValueError("empty; fill it in")
        return {"source": data} if isinstance(data, str) else data


class PairRecord(Context):
    before: SideRecord
    after: SideRecord
    before_label: Label = None
    after_label: Label = None
    id: MaybeFilled = None
    domain: Annotated[Domain | None, Folded] = None
    language: Annotated[str | None, Folded] = None
    repository: MaybeFilled = None
    path: MaybeFilled = None
    name: MaybeFilled = None
    cwe: Annotated[list[str], BeforeValidator(_cwes)] = []
    rule: MaybeFilled = None
    split: Annotated[str | None, Folded] = None

    def label(self, side: str) -> bool | None:
        inner: bool | None = getattr(self, side).label
        return getattr(self, f"{side}_label") if inner is None else inner


def read_pairs(path: Path, fields: Mapping[Any, str]) -> Iterator[Placed[PairRecord]]:
    unseen = dict(fields)
    keys: set[str] = set()
    for where, row in read_rows(path, [heading(fields.get(side, side)) for side in SIDES]):
        if not isinstance(row, dict):
            raise BadInput(f"{where}: should be a set of keys and values; correct it")
        keys |= row.keys()
        ours = {key: row[n] for key, names in _ALSO_CALLED.items() for n in names if n in row} | row
        for key, theirs in fields.items():
            ours.pop(key, None)
            if (value := _look_up(row, theirs)) is not _ABSENT:
                ours[key] = value
                unseen.pop(key, None)
        for side in SIDES:
            if side not in ours:
                name = fields.get(side, side)
                raise BadInput(f"{where}: {name}: missing; add it, or name it in `fields.{side}`")
        record = validate(PairRecord, ours, where)
        if not fields.keys() & _LABEL_KEYS and all(record.label(side) is None for side in SIDES):
            _check_no_labels(row, where)
        yield where, record
    for key, theirs in unseen.items() if keys else ():
        raise BadInput(f"{path}: fields.{key}: no pair has {theirs!r}; {suggest(theirs, keys)}")


def _check_no_labels(row: dict[str, Any], where: str) -> None:
    """A pair without labels is taken for a fix, so labels under another name must not be missed."""
    inner = (f"{k}.{name}" for k, it in row.items() if isinstance(it, dict) for name in it)
    for key in (*row, *inner):
        if _LABEL.search(key) and _look_up(row, key) is not None:
            raise BadInput(
                f"{where}: {key} looks like a label; name the labels in `fields.before_label` "
                "and `fields.after_label`, or rename it"
            )


def _look_up(row: dict[str, Any], name: str) -> Any:
    if heading(name) in row:
        return row[heading(name)]
    first, *rest = name.split(".")
    value = row.get(heading(first), _ABSENT)
    for key in rest:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value
