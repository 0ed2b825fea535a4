"""JSON Schemas of params.yaml and of our own data formats, generated from their models."""

from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from secgauge import tracks
from secgauge.core.files import json_bytes

_RECORDS = {
    "advisory": "tracks.advisory.importers:AdvisoryRecord",
    "scanner": "tracks.scanner.records:FixtureRecord",
    "prevention": "tracks.prevention.importers:CaseRecord",
    "contest": "tracks.contest.importers:ContestRecord",
    "contest-findings": "findings.audits:Audit",
    "contest-labels": "tracks.contest.judges:Label",
    "pairs": "tracks.pairs.records:PairRecord",
    "pairs-predictions": "tracks.pairs.from_file:Answered",
}


class _Generator(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """What comes before a list lets it be typed as text, or left empty."""
        inner = super().function_before_schema(schema)
        if inner.get("type") in ("array", ["array", "null"]):
            return inner | {"type": ["array", "string", "null"]}
        return inner

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        if isinstance(inner.get("type"), str) and not inner.keys() & {"enum", "const"}:
            return inner | {"type": [inner["type"], "null"]}
        return super().nullable_schema(schema)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, JsonSchemaValue]:
    sections: dict[str, Any] = {
        name: (tracks.settings_model(name), Field(default_factory=dict)) for name in tracks.TRACKS
    }
    params = create_model("Params", __config__=ConfigDict(extra="forbid"), **sections)
    models: dict[str, type[BaseModel]] = {"params": params} | {
        name: resolve_name(f"secgauge.{place}") for name, place in _RECORDS.items()
    }
    return {
        name: {"$schema": _Generator.schema_dialect}
        | model.model_json_schema(schema_generator=_Generator)
        for name, model in models.items()
    }


def files() -> dict[str, bytes]:
    return {f"schemas/{name}.json": json_bytes(schema) for name, schema in schemas().items()}
