"""Our own format for fixtures."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from secgauge.core.records import Filled, MaybeFilled, Record
from secgauge.core.validation import Folded, Listed
from secgauge.findings.names import plain_kind
from secgauge.tracks.scanner.cases import VULNERABLE
from secgauge.tracks.scanner.settings import bare_name

# As kinds of finding, these would turn a clean case into one that must be flagged.
_NOT_KINDS = {"clean", "none", "no", "false", "0", "ignore", "null", "n/a", "-", "[]", "negative"}


def _kind(kind: str) -> str:
    if kind in _NOT_KINDS:
        raise ValueError(f"{kind!r} is no kind of finding; leave `expected` empty for a clean case")
    return plain_kind(kind)


class Expected(Record):
    model_config = ConfigDict(
        json_schema_extra={
            "type": ["object", "string"],
            "required": [],
            "anyOf": [{"required": ["kind"]}, {"required": ["package"]}],
        }
    )

    kind: Annotated[Filled, Folded, AfterValidator(_kind)]
    line: Annotated[int, Field(gt=0, lt=2**31)] | None = None
    package: MaybeFilled = None
    advisory: MaybeFilled = None
    aliases: Annotated[list[Filled], Listed] = []

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"kind": data}
        return {"kind": VULNERABLE} | data if isinstance(data, dict) and "package" in data else data


class FixtureRecord(Record):
    id: Filled
    text: Annotated[str, Field(min_length=1)]
    expected: Annotated[list[Expected], Listed]
    family: Annotated[Filled, Folded, BeforeValidator(lambda name: name or "secrets")] = "secrets"
    filename: Annotated[MaybeFilled, AfterValidator(lambda name: name and bare_name(name))] = None
    cluster: MaybeFilled = None
