"""Parquet files with a declared schema and a format version."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.files import check_format
from secgauge.core.provenance import Provenance

FORMAT_VERSION = 1
_METADATA = "secgauge"
_REMEDY = "run `dvc pull` or `dvc repro`"

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    about: Mapping[str, Any] = field(default_factory=dict)
    """What made the rows, kept in the file's metadata."""


@dataclass(frozen=True)
class Output:
    """A system's predictions or a judge's verdicts."""

    frame: pl.DataFrame
    provenance: Provenance
    responses: bytes | None = None
    """What `kind: recorded` replays, and what teammates reuse."""

    @property
    def table(self) -> Table:
        return Table(self.frame, self.provenance.stored())

    @classmethod
    def read(cls, table: Table) -> Self:
        return cls(table.frame, Provenance.read(table.about))


@dataclass(frozen=True)
class Schema:
    name: str
    key: Sequence[str]
    columns: Sequence[tuple[str, pa.DataType]]

    def frame(self, rows: Sequence[Row]) -> pl.DataFrame:
        """`rows` in key order. A column that a row leaves out is null."""
        return pl.DataFrame(pa.Table.from_pylist(rows, pa.schema(self.columns))).sort(self.key)

    def completed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A stored table, with nulls in the columns and fields that were added after it."""
        is_current = all(name in frame for name, _ in self.columns)
        return frame if is_current else self.frame(frame.to_dicts())

    def parquet(self, table: Table) -> bytes:
        """The same bytes for the same rows, whatever their order and the number of threads."""
        header = {"format": FORMAT_VERSION, "table": self.name, "about": table.about}
        types = self.frame([]).schema
        rows = table.frame.select(types.names()).cast(types).sort(self.key).rechunk()
        sink = BytesIO()
        metadata = {_METADATA: json.dumps(header, sort_keys=True)}
        rows.write_parquet(sink, row_group_size=65_536, metadata=metadata)
        return sink.getvalue()


def read_table(path: Path) -> Table:
    if not path.is_file():
        raise BadInput(f"{path} does not exist; {_REMEDY}")
    return parse_table(path.read_bytes(), path)


def parse_table(content: bytes, name: object) -> Table:
    try:
        header = json.loads(pl.read_parquet_metadata(BytesIO(content))[_METADATA])
        check_format(header["format"], FORMAT_VERSION, name)
        return Table(pl.read_parquet(content), header["about"])
    except (pl.exceptions.PolarsError, OSError, KeyError):
        raise BadInput(f"{name} is not a whole secgauge table; {_REMEDY}") from None
