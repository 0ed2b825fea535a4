"""JSON Schemas of params.yaml and of our own data formats, generated from their models."""

from typing import Any

from pydantic import BaseModel, ConfigDict, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from secgauge import tracks
from secgauge.core.files import json_bytes
from secgauge.core.validation import Listed
from secgauge.tracks.advisory.importers import AdvisoryRecord
from secgauge.tracks.contest.findings import Audit
from secgauge.tracks.contest.importers import ContestRecord
from secgauge.tracks.contest.labels import Label
from secgauge.tracks.scanner.records import FixtureRecord

_RECORDS: dict[str, type[BaseModel]] = {
    "advisory": AdvisoryRecord,
    "scanner": FixtureRecord,
    "contest": ContestRecord,
    "contest-findings": Audit,
    "contest-labels": Label,
}


class _Generator(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        if schema["function"]["function"] is Listed.func:
            return {"anyOf": [inner, {"type": "string"}, {"type": "null"}]}
        return inner

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        if isinstance(inner.get("type"), str) and not inner.keys() & {"enum", "const"}:
            return inner | {"type": [inner["type"], "null"]}
        return super().nullable_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, JsonSchemaValue]:
    sections: dict[str, Any] = {name: (tracks.settings_model(name), ...) for name in tracks.TRACKS}
    params = create_model("Params", __config__=ConfigDict(extra="forbid"), **sections)
    return {
        name: {"$schema": _Generator.schema_dialect}
        | model.model_json_schema(schema_generator=_Generator)
        for name, model in ({"params": params} | _RECORDS).items()
    }


def files() -> dict[str, bytes]:
    return {f"schemas/{name}.json": json_bytes(schema) for name, schema in schemas().items()}
