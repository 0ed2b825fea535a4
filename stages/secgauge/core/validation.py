"""Turning pydantic's findings into one message that names the place and the remedy."""

import ast
import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import ErrorDetails

from secgauge.core.errors import BadInput, suggest
from secgauge.core.json_text import json_values

M = TypeVar("M", bound=BaseModel)


class Converted(str):
    """A cell that a spreadsheet stored as a number or a date, and so not as it was typed."""


def fold(text: str) -> str:
    """A label or a heading, less the ways in which keyboards and systems differ."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def as_list(value: Any) -> Any:
    if value is None:
        return []
    if isinstance(value, str):
        return [item.strip() for item in re.split(r"[,;|\n]", value) if item.strip()]
    return value


def _listed(value: Any) -> Any:
    text = value.strip() if isinstance(value, str) else ""
    if not re.match(r"""\[\s*["'{\]]""", text):
        return as_list(value)
    # A data frame's export writes a list into a cell as JSON, or as Python does.
    try:
        return [item for _, item in json_values(text, "")]
    except BadInput:
        try:
            return ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            raise ValueError("starts like a list but is none; write it as JSON") from None


def _folded(value: object) -> object:
    return (fold(value) or None) if isinstance(value, str) else value


Listed = BeforeValidator(_listed)
"""Lets a list be typed as `a, b`, as it must be in a spreadsheet cell or after `--set`."""

Folded = BeforeValidator(_folded)
"""Lets a label be typed in any letter case."""

Word = Annotated[str, Folded]


def validate(model: type[M], data: object, where: str, prefix: Sequence[str] = ()) -> M:
    """`data` as a `model`. `where` names its file and line, and `prefix` its key in that file."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        key = ".".join([*prefix, *_key(first, data)])
        raise BadInput(": ".join(filter(None, [where, key, _problem(first)]))) from None


def _key(error: ErrorDetails, data: Any) -> list[str]:
    """The error's place as the user wrote it, without the tags that pydantic adds for unions."""
    parts = []
    for part in error["loc"]:
        children = dict(enumerate(data)) if isinstance(data, list) else data
        if isinstance(children, dict) and part in children:
            data = children[part]
            parts.append(str(part))
    if error["type"] == "missing":
        parts.append(str(error["loc"][-1]))
    return parts


def _problem(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    given = error["input"]
    match error["type"]:
        case "missing":
            return "missing; add it"
        case "value_error":
            return str(context["error"])
        case "literal_error" | "enum" if given is None:
            return "empty; fill it in"
        case "literal_error" | "enum":
            choices = re.findall(r"'([^']+)'", context["expected"])
            return f"unknown value {str(given)[:60]!r}; {suggest(str(given), choices)}"
        case "string_too_short" | "too_short":
            return "empty; fill it in"
        case _ if given is None and "_type" in error["type"] and "dict" not in error["type"]:
            return "empty; fill it in"
        case "string_type" if isinstance(given, int | float):
            return "should be text; put it in quotes"
        case "model_type" | "dict_type" | "model_attributes_type":
            return "should be a set of keys and values; write {} for an empty one"
    # The value is left out, since it may be a secret.
    return f"{error['msg'].replace('Input should', 'should')}; correct it"
