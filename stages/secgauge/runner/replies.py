"""Finding the JSON object in a model's reply."""

import json
import re
from collections.abc import Collection
from itertools import islice

from secgauge.core.status import Status
from secgauge.providers.messages import Json, Stop
from secgauge.runner.session import Answer

_OPENING = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder(strict=False)
_MOST_TRIES = 200
_STATUS = {
    Stop.TRUNCATED: Status.TRUNCATED,
    Stop.REFUSED: Status.REFUSED,
    Stop.TOO_LONG: Status.TOO_LONG,
}


def read_reply(answer: Answer | None, keys: Collection[str]) -> tuple[Status, Json]:
    """The reply's one object with any of `keys`, whatever prose or fence is around it."""
    if answer is None:
        return Status.UNRECORDED, {}
    if answer.completion.stop in _STATUS:
        return _STATUS[answer.completion.stop], {}
    text, end = answer.completion.text, 0
    found: list[Json] = []
    for opening in islice(_OPENING.finditer(text), _MOST_TRIES):
        if opening.start() < end:
            continue
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        value = {key.strip().lower(): item for key, item in value.items()}
        if any(key in value for key in keys) and value not in found:
            found.append(value)
    # Of two different answers, choosing either would be a guess.
    return (Status.OK, found[0]) if len(found) == 1 else (Status.UNPARSABLE, {})


def object_schema(**properties: Json) -> Json:
    """An object's JSON Schema, in the strict subset that every provider accepts."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
