"""The values in YAML text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from secgauge.core.errors import BadInput
from secgauge.core.limits import MAX_DEPTH, too_deep


class _AsTyped(SafeConstructor):
    """Keeps numbers and dates as text, so that version 1.10 is not read as 1.1."""


for _tag in ("int", "float", "timestamp", "value"):
    _AsTyped.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_scalar)


def read_yaml(text: str, name: object) -> Any:
    """By YAML 1.2, as DVC reads it."""
    with _explaining_errors(text, name):
        return YAML(typ="safe").load(text)


def yaml_values(text: str, name: object) -> Iterator[tuple[str, Any]]:
    """Each record of `text` after its place, whether they are documents or items of a list."""
    yaml = YAML(typ="safe")
    yaml.Constructor = _AsTyped
    with _explaining_errors(text, name):
        _check_nesting(text, name)
        documents = [each for each in yaml.load_all(text) if each is not None]
    values = [item for each in documents for item in (each if isinstance(each, list) else [each])]
    for number, value in enumerate(values, 1):
        yield f"{name}, record {number}" if len(values) > 1 else str(name), value


def _check_nesting(text: str, name: object) -> None:
    """Refuse what would overflow the C loader's stack, or grow without bound through aliases."""
    open_anchors: list[str | None] = []
    for event in YAML(typ="safe").parse(text):
        if isinstance(event, events.CollectionStartEvent):
            open_anchors.append(event.anchor)
            if len(open_anchors) > MAX_DEPTH:
                raise too_deep(name)
        elif isinstance(event, events.CollectionEndEvent):
            open_anchors.pop()
        elif isinstance(event, events.AliasEvent) and any(open_anchors):
            raise BadInput(
                f"{name}, line {event.start_mark.line + 1}: *{event.anchor} stands inside a value "
                "that has an anchor itself; write it out"
            )


@contextmanager
def _explaining_errors(text: str, name: object) -> Iterator[None]:
    try:
        yield
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        problem = str(error.problem).partition(" with value")[0]
        tabbed = re.match(rf"(?:.*\n){{{line - 1}}} *\t", text)
        remedy = "indent with spaces, not tabs" if tabbed else "correct it"
        if problem == "found unexpected ':'":
            remedy = "write a value that holds a colon on a line of its own, without braces"
        raise BadInput(f"{name}, line {line}: not valid YAML ({problem}); {remedy}") from None
    except (YAMLError, ValueError, RecursionError) as error:
        raise BadInput(f"{name}: not valid YAML ({error}); correct it") from None
