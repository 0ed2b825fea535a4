"""The values in JSON or JSON Lines text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.limits import check_depth, too_deep

# Numbers stay as they were typed, so that version 1.10 is not read as 1.1.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_REMEDIES = {
    r"```": "remove the Markdown fence",
    r"#|//|/\*": "JSON has no comments, so remove this one",
    r"['\u201c\u201d]": "use plain double quotes",
}


def json_values(text: str, name: object) -> Iterator[tuple[str, Any]]:
    """Each JSON value of `text`, whether they stand a line each or in an array."""
    end, line, counted = 0, 1, 0
    while start := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        where = f"{name}, line {line}"
        try:
            value, end = _JSON.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            spot = f"line {error.lineno}, column {error.colno}"
            problem = f"{error.msg.removesuffix(' at')} at {spot}"
            raise BadInput(f"{where}: not valid JSON ({problem}); {_remedy(error)}") from None
        except RecursionError:
            raise too_deep(where) from None
        check_depth(where, value)
        if isinstance(value, list):
            yield from ((f"{name}, record {n}", item) for n, item in enumerate(value, 1))
        else:
            yield where, value


def _remedy(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 3]
    if before.endswith(",") and after.startswith(("}", "]")):
        return "remove the comma before it"
    # Python 3.13 points at the comma itself.
    if error.msg.startswith("Illegal trailing comma"):
        return "remove the comma"
    return next((it for start, it in _REMEDIES.items() if re.match(start, after)), "correct it")
