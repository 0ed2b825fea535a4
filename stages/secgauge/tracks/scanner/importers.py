"""Reading fixtures from our own JSONL and CSV, or from SecureVibe's secret corpus."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_document, read_records
from secgauge.core.tables import Row
from secgauge.core.validation import Folded, Listed
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.settings import Dataset

_SECUREVIBE_CORPUS = "skills/secret-detection/tests/corpus.json"
_PLAIN_FILENAME = "snippet.txt"
# As kinds of finding, these would turn a clean case into one that must be flagged.
_NOT_KINDS = {"clean", "none", "no", "false", "0", "ignore", "null", "n/a", "-", "[]", "negative"}


def _bare(filename: str | None) -> str | None:
    if filename and (not re.fullmatch(r"[^/\\\0]+", filename) or filename in (".", "..")):
        raise ValueError("should be a bare file name; remove its folders")
    return filename


def _kind(kind: str) -> str:
    if kind.lower() in _NOT_KINDS:
        raise ValueError(f"{kind!r} is no kind of finding; leave `expected` empty for a clean case")
    return kind


def _with_keys(value: Any) -> Any:
    return {"kind": value} if isinstance(value, str) else value


class Expected(Record):
    kind: Annotated[Filled, AfterValidator(_kind)]
    line: PositiveInt | None = None


class FixtureRecord(Record):
    id: Filled
    text: Annotated[str, Field(min_length=1)]
    expected: Annotated[list[Annotated[Expected, BeforeValidator(_with_keys)]], Listed]
    family: Annotated[Literal["secrets"] | None, Folded] = None
    filename: Annotated[MaybeFilled, AfterValidator(_bare)] = None
    cluster: MaybeFilled = None


class _Snippet(Record):
    id: Filled
    text: Annotated[str, Field(min_length=1)]
    expected: Annotated[Literal["detect", "ignore"], Folded]
    expected_pattern: MaybeFilled = None


class _Corpus(Record):
    fixtures: list[_Snippet]


def read(dataset: Dataset, settings: ScannerSettings) -> Iterator[Placed[Row]]:
    if dataset.format == "securevibe":
        records = _read_securevibe(dataset.path)
    else:
        records = read_records(dataset.path, FixtureRecord)
    for where, record in records:
        row = {
            "case_id": record.id,
            "cluster": record.cluster or record.id,
            "family": record.family or "secrets",
            "filename": record.filename or _PLAIN_FILENAME,
            "text": record.text,
            "expected": [each.model_dump() for each in record.expected],
        }
        yield where, row


def _read_securevibe(path: Path) -> Iterator[Placed[FixtureRecord]]:
    corpus = path / _SECUREVIBE_CORPUS if path.is_dir() else path
    for number, snippet in enumerate(read_document(corpus, _Corpus).fixtures):
        kinds = [snippet.expected_pattern or "secret"] if snippet.expected == "detect" else []
        expected = [Expected.model_construct(kind=kind) for kind in kinds]
        record = FixtureRecord(id=snippet.id, text=snippet.text, expected=expected)
        yield f"{corpus}: fixtures.{number}", record
