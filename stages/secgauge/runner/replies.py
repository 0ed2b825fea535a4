"""Finding the JSON object in a model's reply."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from secgauge.core.status import Status
from secgauge.providers.messages import Completion, Json, Stop

_QUOTE = "[\"'\u201c\u201d]"
# The start of an object, valid or not: a brace before a key or a comment, or a lost first brace.
_OPENING = re.compile(rf'\{{(?=\s*+(?:\\?{_QUOTE}|\w++\s*+:|/[/*]|#))|\A(?="\w++":)')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|\\.|[{}]', re.DOTALL)
# What follows an object that a stray quote or brace has ended early.
_GOES_ON = re.compile(r'"|\s*+,\s*+"')
_DECODER = json.JSONDecoder(strict=False)
_STATUS = {
    Stop.TRUNCATED: Status.TRUNCATED,
    Stop.REFUSED: Status.REFUSED,
    Stop.TOO_LONG: Status.TOO_LONG,
}


@dataclass(frozen=True)
class Answer:
    completion: Completion
    latency_ms: int | None
    """None for an answer from a batch."""
    cost_usd: float | None


def read_reply(answer: Answer | None, keys: Collection[str]) -> tuple[Status, Json]:
    """The reply's one object with any of `keys`, whatever prose or fence is around it."""
    if answer is None:
        return Status.UNRECORDED, {}
    if answer.completion.stop in _STATUS:
        return _STATUS[answer.completion.stop], {}
    found = _own_object(answer.completion.text, keys)
    return (Status.UNPARSABLE, {}) if found is None else (Status.OK, found)


def _own_object(text: str, keys: Collection[str]) -> Json | None:
    """None if there are two different answers, or a broken one: choosing would be a guess."""
    found: Json | None = None
    # From the first broken object on, all that is no valid object. A stray quote can hide its end.
    broken: list[str] = []
    end = 0
    while opening := _OPENING.search(text, end):
        if broken:
            broken.append(text[end : opening.start()])
        if (closed_at := _end_of_object(text, opening.end())) is None:
            return None
        end = closed_at
        source = text[opening.start() : end]
        try:
            value = {key.strip().lower(): item for key, item in _DECODER.decode(source).items()}
        except (ValueError, RecursionError):
            broken.append(source)
            continue
        if any(key in value for key in keys):
            if found is not None and value != found:
                return None
            found = value
        elif _GOES_ON.match(text, end):
            broken.append(source)
    if broken and _names_a_key("".join([*broken, text[end:]]), keys):
        return None
    return found


def _end_of_object(text: str, inside: int) -> int | None:
    """The position after the brace that closes an object. None if it is never closed."""
    depth = 1
    for token in _STRING_OR_BRACE.finditer(text, inside):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return None


def _names_a_key(text: str, keys: Collection[str]) -> bool:
    names = "|".join(map(re.escape, keys))
    quoted, bare = rf"{_QUOTE}(?:{names})\\?{_QUOTE}", rf"[{{,]\s*+(?:{names})\s*+:"
    return bool(re.search(f"{quoted}|{bare}", text, re.IGNORECASE))


def object_schema(**properties: Json) -> Json:
    """An object's JSON Schema, in the strict subset that every provider accepts."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
