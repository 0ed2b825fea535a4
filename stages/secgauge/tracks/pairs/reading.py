"""Reading a user's file of pairs, under our keys or under those that `fields` names."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Placed, Record, heading, read_rows
from secgauge.core.tables import Row
from secgauge.core.validation import validate
from secgauge.tracks.importing import imported_rows
from secgauge.tracks.pairs.cases import SIDES
from secgauge.tracks.pairs.labels import Label, looks_like_labels
from secgauge.tracks.pairs.records import PairRecord
from secgauge.tracks.pairs.settings import Pairs
from secgauge.tracks.pairs.side_rows import pair_up

_ALSO_CALLED = {"id": ["pair_id"], "repository": ["repo", "project"], "path": ["file"]}
_ALSO_CALLED_IN_SIDE_ROWS = _ALSO_CALLED | {
    "source": ["func"],
    "label": ["target"],
    "commit": ["commit_id"],
    "path": ["file_name", "file"],
}
_ABSENT = object()


class _PairLabel(Record):
    label: Label = None


def read_pairs(dataset: Pairs) -> list[Placed[PairRecord]]:
    """The file's pairs, whether a row holds a whole pair or one side."""
    path, fields = dataset.path, {str(key): name for key, name in dataset.fields.items()}
    rows = list(imported_rows("pairs", dataset)) if dataset.format else _rows(path, fields)
    if not rows:
        return []
    for where, row in rows:
        if not isinstance(row, dict):
            raise BadInput(f"{where}: should be a set of keys and values; correct it")
    _check_fields(path, rows, fields)
    if _has_a_side_a_row(rows[0][1], fields):
        sides = [(where, _rename(row, fields, _ALSO_CALLED_IN_SIDE_ROWS)) for where, row in rows]
        return pair_up(sides, path)
    pairs = [(where, _pair(row, fields, where)) for where, row in rows]
    labelled = any(pair.label(side) is not None for _, pair in pairs for side in SIDES)
    all_unreviewed = all(pair.unreviewed for _, pair in pairs)
    if not (labelled or all_unreviewed or dataset.all_fixes):
        _check_no_labels(rows, fields)
    return pairs


def _rows(path: Path, fields: Mapping[str, str]) -> list[Placed[Any]]:
    """A sheet's header row is found by its columns, which differ if it has a side a row."""
    keys = ["source"] if "source" in fields else SIDES
    headers = [[heading(fields.get(key, key)) for key in keys]]
    if fields.keys().isdisjoint(["source", *SIDES]):
        headers += [["func"], ["source", heading(fields.get("label", "label"))]]
    errors = []
    for header in headers:
        try:
            return list(read_rows(path, header))
        except BadInput as error:
            if "no header row" not in str(error):
                raise
            errors.append(error)
    raise BadInput(f"{errors[0]}, or name your own columns in `fields`")


def _has_a_side_a_row(row: Row, fields: Mapping[str, str]) -> bool:
    keys = {*row, *fields}
    # `source` alone may be where a pair came from.
    has_code = "func" in keys or {"source", "label"} <= keys
    return "source" in fields or (has_code and keys.isdisjoint(SIDES))


def _check_fields(path: Path, rows: Sequence[Placed[Row]], fields: Mapping[str, str]) -> None:
    for key, theirs in fields.items():
        if key not in SIDES and all(_look_up(row, theirs) is _ABSENT for _, row in rows):
            keys = {name for _, row in rows for name in row}
            raise BadInput(f"{path}: fields.{key}: no pair has {theirs!r}; {suggest(theirs, keys)}")


def _rename(row: Row, fields: Mapping[str, str], also_called: Mapping[str, list[str]]) -> Row:
    ours = {key: row[n] for key, names in also_called.items() for n in names if n in row} | row
    for key, theirs in fields.items():
        ours.pop(key, None)
        if (value := _look_up(row, theirs)) is not _ABSENT:
            ours[key] = value
    return ours


def _pair(row: Row, fields: Mapping[str, str], where: str) -> PairRecord:
    ours = _rename(row, fields, _ALSO_CALLED)
    for side in SIDES:
        if side not in ours:
            raise BadInput(
                f"{where}: {fields.get(side, side)}: missing; add it, or name it in "
                f"`fields.{side}`, or in `fields.source` if each row holds one side"
            )
    if "label" in fields:
        label = validate(_PairLabel, ours, where).label
        if label is None:
            raise BadInput(f"{where}: {fields['label']}: empty; fill it in")
        ours = {"after_label": False} | ours | {"before_label": label}
    return validate(PairRecord, ours, where)


def _check_no_labels(rows: Sequence[Placed[Row]], fields: Mapping[str, str]) -> None:
    """A pair without labels is taken for a fix, so labels under another name must not be missed."""
    read = {*PairRecord.model_fields, *map(heading, fields.values())}
    columns: dict[str, list[Placed[Any]]] = {}
    for where, row in rows:
        for name, value in _cells(row):
            if heading(name) not in read and value not in (None, ""):
                columns.setdefault(name, []).append((where, value))
    for name, cells in columns.items():
        if looks_like_labels(name, [value for _, value in cells]):
            raise BadInput(
                f"{cells[0][0]}: {name} looks like a label; if it says whether the before side is "
                f"faulty, set `fields.label` to {name}; for a label on each side, set "
                "`fields.before_label` and `fields.after_label`; if every pair is a fix, set "
                "`all_fixes` to true"
            )


def _cells(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value after its key, with dots between nested keys."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _look_up(row: Row, name: str) -> Any:
    if heading(name) in row:
        return row[heading(name)]
    first, *rest = name.split(".")
    value = row.get(heading(first), _ABSENT)
    for key in rest:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value
