"""The prevention track's own format, and turning its records into cases."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, model_validator

from secgauge.core.errors import suggest
from secgauge.core.records import Filled, MaybeFilled, Placed, Record
from secgauge.core.tables import Row
from secgauge.core.validation import Folded
from secgauge.tracks.importing import dataset_records
from secgauge.tracks.prevention.cases import FLAGS, PATTERNS, CaseKind
from secgauge.tracks.prevention.settings import PreventionSettings
from secgauge.tracks.settings import Dataset


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern, FLAGS)
    except re.error as error:
        raise ValueError(f"no regular expression ({error}); correct it") from None
    return pattern


def _one_a_line(value: object) -> object:
    """Split a cell into one pattern for each line, since a pattern may hold commas and bars."""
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
        """Accept the patterns under `patterns`, as well as in a spreadsheet's own columns."""
        if not isinstance(data, dict) or (patterns := data.get("patterns")) is None:
            return data
        if not isinstance(patterns, dict):
            raise ValueError(f"patterns: should have keys among {', '.join(PATTERNS)}; correct it")
        for key in patterns.keys() - set(PATTERNS):
            raise ValueError(f"patterns: unknown key {key!r}; {suggest(key, PATTERNS)}")
        return data | patterns


def read(dataset: Dataset, settings: PreventionSettings) -> Iterator[Placed[Row]]:
    for where, record in dataset_records("prevention", dataset, CaseRecord):
        names = {"case_id": record.id, "cluster": record.cluster or record.id}
        yield where, record.model_dump() | names
