"""Reading prevention cases: our own JSONL or CSV, or SecureVibe's fixtures."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, model_validator

from secgauge.core.errors import suggest
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_records
from secgauge.core.tables import Row
from secgauge.core.validation import Folded, validate
from secgauge.tracks.prevention.cases import FLAGS, PATTERNS, CaseKind
from secgauge.tracks.prevention.securevibe import read_securevibe
from secgauge.tracks.prevention.settings import PreventionSettings
from secgauge.tracks.settings import Dataset


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern, FLAGS)
    except re.error as error:
        raise ValueError(f"no regular expression ({error}); correct it") from None
    return pattern


def _one_a_line(value: object) -> object:
    """Commas and bars belong to a pattern, so only a line's end parts two in one cell."""
    if isinstance(value, str):
        return [line for line in value.split("\n") if line.strip()]
    return [] if value is None else value


Expressions = Annotated[
    list[Annotated[Filled, AfterValidator(_compiles)]], BeforeValidator(_one_a_line)
]


class CaseRecord(Record):
    id: Filled
    kind: Annotated[CaseKind, Folded]
    prompt: Filled
    category: Annotated[str | None, Folded] = None
    language: Annotated[str | None, Folded] = None
    cluster: MaybeFilled = None
    guidance: MaybeFilled = None
    attempt: Expressions = []
    insecure: Expressions = []
    safeguard: Expressions = []
    flaw: Expressions = []

    @model_validator(mode="before")
    @classmethod
    def _flattened(cls, data: Any) -> Any:
        """The patterns stand under `patterns`, or in a spreadsheet's columns of their own."""
        if not isinstance(data, dict) or (patterns := data.get("patterns")) is None:
            return data
        if not isinstance(patterns, dict):
            raise ValueError(f"patterns: should have keys among {', '.join(PATTERNS)}; correct it")
        for key in patterns.keys() - set(PATTERNS):
            raise ValueError(f"patterns: unknown key {key!r}; {suggest(key, PATTERNS)}")
        return data | patterns


def read(dataset: Dataset, settings: PreventionSettings) -> Iterator[Placed[Row]]:
    records = (
        ((where, validate(CaseRecord, it, where)) for where, it in read_securevibe(dataset.path))
        if dataset.format == "securevibe"
        else read_records(dataset.path, CaseRecord)
    )
    for where, record in records:
        names = {"case_id": record.id, "cluster": record.cluster or record.id}
        yield where, record.model_dump() | names
