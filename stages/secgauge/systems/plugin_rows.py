"""Finding the mistakes in a plug-in's rows that would otherwise change its score.

Each message goes on from "the plug-in NAME gave".
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import product

import pyarrow as pa

from secgauge.core.errors import BadInput, suggest
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema


def check_rows(
    rows: Sequence[Row], schema: Schema, key_values: Mapping[str, Collection[str]]
) -> None:
    """Make the checks that all tracks share: known names, and one row for each key."""
    key, columns = schema.key, dict(schema.columns)
    for row in rows:
        _check_names(row, columns, "column")
        if any(row.get(name) is None for name in key):
            raise BadInput(f"a row that lacks one of {', '.join(key)}; add it")
        if (status := str(row.get("status"))) not in list(Status):
            raise BadInput(f"the unknown status {status!r}; {suggest(status, Status)}")
    given = {tuple(row[name] for name in key) for row in rows}
    if len(given) < len(rows):
        raise BadInput(f"two rows with the same {', '.join(key)}; give each once")
    # An input that was repeated more often than the others would weigh more.
    repeats = range(len({row.get("repeat") for row in rows}) or 1)
    values = {**key_values, "repeat": repeats}
    expected = set(product(*(values[name] for name in key)))
    for problem, keys in (("a needless row", given - expected), ("no row", expected - given)):
        if keys:
            place = dict(zip(key, min(keys, key=str), strict=True))
            raise BadInput(f"{problem} for {place}; answer each input once a repeat, from 0")


def _check_names(record: Row, types: Mapping[str, pa.DataType], what: str) -> None:
    """Arrow would drop a value under an unknown name in silence, also inside a list."""
    for name, value in record.items():
        if name not in types:
            raise BadInput(f"the unknown {what} {name!r}; {suggest(name, types)}")
        kind = types[name]
        if value is None or not isinstance(kind, pa.ListType):
            continue
        if not isinstance(value, list | tuple):
            raise BadInput(f"`{name}` that is not a list; make it one")
        if isinstance(kind.value_type, pa.StructType):
            fields = {field.name: field.type for field in kind.value_type}
            for item in value:
                if not isinstance(item, dict):
                    raise BadInput(f"`{name}` with an item that is not a dict; make it one")
                _check_names(item, fields, f"key of `{name}`")


def require_answer(row: Row, column: str) -> None:
    """Refuse a row that claims an answer and holds none, which would be scored as a wrong one."""
    if row["status"] == Status.OK and row.get(column) is None:
        raise BadInput(f"a row with the status `ok` and no `{column}`; add it")
