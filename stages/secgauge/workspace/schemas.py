"""JSON Schemas of params.yaml and of our own data formats, generated from their models."""

import ast
import inspect
from functools import cache
from importlib import import_module
from itertools import pairwise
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


@cache
def _field_docstrings(module: str) -> dict[tuple[str, str], str]:
    """By class and field, the docstring below each field of a module.

    Pydantic can read these itself, but would then do so at every start.
    """
    try:
        tree = ast.parse(inspect.getsource(import_module(module)))
    except (OSError, TypeError):  # It has no source file.
        return {}
    found = {}
    for owner in ast.walk(tree):
        if isinstance(owner, ast.ClassDef):
            for statements in pairwise(owner.body):
                match statements:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[owner.name, name] = " ".join(text.split())
    return found


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> JsonSchemaValue:
        """Describe each field by its docstring, or else by the one that it has in a base class."""
        result = super().model_schema(schema)
        result.pop("title", None)
        for name, field in result.get("properties", {}).items():
            for base in schema["cls"].__mro__:
                if text := _field_docstrings(base.__module__).get((base.__name__, name)):
                    field.setdefault("description", text)
            if field.get("default", "") in (None, [], {}):
                del field["default"]
        return result

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """Allow text or null in place of a list, as the validators before a list do."""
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
    sections: dict[str, Any] = {}
    for name in tracks.TRACKS:
        section = tracks.settings_model(name)
        sections[name] = (
            section,
            Field(default_factory=dict, description=f"The {name} track. {section.__doc__}"),
        )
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
