"""A pair as users write it."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, model_validator

from secgauge.core.records import MaybeFilled, Record
from secgauge.core.validation import Folded, as_list
from secgauge.tracks.pairs.labels import Label
from secgauge.tracks.pairs.questions import Domain

_LIST_MARKS = re.compile(r"""[]['"]""")
_CWE = re.compile(r"^(?:CWE[-_ ]?)?0*(\d+)(?:\.0)?$")


def _from_cell(value: Any) -> Any:
    """A spreadsheet's cell holds a list as JSON, or an entry a line."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if re.match(r'\s*\[\s*["{\]]', value) else value.splitlines()
    except (ValueError, RecursionError):
        raise ValueError("starts as a JSON list but is none; correct it") from None


def _cwes(value: Any) -> Any:
    names = as_list(value if isinstance(value, list | None) else _LIST_MARKS.sub("", str(value)))
    return sorted({_CWE.sub(r"CWE-\1", str(name).strip().upper()) for name in names})


def _code(source: str) -> str:
    if not source.strip():
        raise ValueError("empty; fill it in")
    return source


_Cell = BeforeValidator(_from_cell)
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
    cluster: MaybeFilled = None
    """Shared by pairs that are not independent of each other. By default, the repository."""
    unreviewed: Label = None
    """Keeps the pair out of scores until a review decides its labels."""
    evidence: Any = None
    """Where the pair and its labels come from, for a reviewer. No system sees it."""

    def label(self, side: str) -> bool | None:
        inner: bool | None = getattr(self, side).label
        return getattr(self, f"{side}_label") if inner is None else inner
