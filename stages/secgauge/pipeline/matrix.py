"""Expanding each system with `vary` in params.yaml into one system for each combination."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from math import prod
from pathlib import PurePosixPath
from typing import Any

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput
from secgauge.core.settings import plain_name
from secgauge.core.variants import SEPARATOR, VariantName

MOST_VARIANTS = 1000
_LONGEST_LABEL = 32
_LONGEST_NAME = 200


def expanded(section: Any, where: str) -> Any:
    """A track's section as written, with the variants in place of their entries.

    Whatever has the wrong shape is left for validation to explain.
    """
    if not isinstance(section, dict) or not isinstance(section.get("systems"), dict):
        return section
    systems: dict[Any, Any] = {}
    for name, entry in section["systems"].items():
        if isinstance(entry, dict) and entry.get("vary") is not None:
            systems.update(_variants(str(name), entry, f"{where}.systems.{name}"))
        else:
            systems[name] = entry
    return section | {"systems": systems}


def axes(vary: Any, where: str) -> dict[str, dict[str, Any]]:
    """For each key of an entry's `vary`, its values by their labels."""
    if not isinstance(vary, dict) or not vary:
        raise BadInput(f"{where}.vary: should give each key its values; write {{KEY: [A, B]}}")
    return {str(key): _labelled(values, f"{where}.vary.{key}") for key, values in vary.items()}


def _variants(name: str, entry: Mapping[str, Any], where: str) -> Iterator[tuple[str, Any]]:
    _check_name(name, where)
    varied = axes(entry["vary"], where)
    if (count := prod(map(len, varied.values()))) > MOST_VARIANTS:
        raise BadInput(f"{where}.vary: makes {count} variants; keep to {MOST_VARIANTS}")
    for labels in product(*varied.values()):
        system = deepcopy({key: value for key, value in entry.items() if key != "vary"})
        for key, label in zip(varied, labels, strict=True):
            _set(system, key, varied[key][label], where)
        if len(whole := SEPARATOR.join([name, *labels])) > _LONGEST_NAME:
            raise BadInput(f"{where}.vary: names are too long; label the values, as {{a: VALUE}}")
        yield VariantName(whole), system


def _set(system: dict[str, Any], key: str, value: Any, where: str) -> None:
    *outer, last = parts = key.split(".")
    if parts[0] == "vary":
        raise BadInput(f"{where}.vary: cannot vary itself; remove that key")
    for part in outer:
        system = system.setdefault(part, {})
        if not isinstance(system, dict):
            raise BadInput(f"{where}.vary.{key}: {part} has no keys inside it; vary it as a whole")
    if last in system:
        raise BadInput(f"{where}: {key} is both set and varied; remove one of the two")
    system[last] = deepcopy(value)


def _labelled(values: Any, where: str) -> dict[str, Any]:
    if not values or not isinstance(values, list | dict):
        raise BadInput(f"{where}: should list its values; write [A, B]")
    if isinstance(values, dict):
        labels = [_check_name(str(label), f"{where}.{label}") for label in values]
        values = list(values.values())
    else:
        labels = [_label(value) for value in values]
        folded = [label.lower() for label in labels]
        # A digest tells two values apart in the same way whatever their order in the list.
        labels = [
            f"{label}-{digest(repr(value))[:6]}" if folded.count(label.lower()) > 1 else label
            for label, value in zip(labels, values, strict=True)
        ]
    if len({label.lower() for label in labels}) < len(labels):
        raise BadInput(f"{where}: has a value or a label twice; remove one")
    return dict(zip(labels, values, strict=True))


def _label(value: Any) -> str:
    """A file goes by its name without folder and suffix, and any other value by its text."""
    text = "null" if value is None else str(value)
    if isinstance(value, str):
        text = re.sub(r"\.[A-Za-z]+$", "", PurePosixPath(text).name)
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:_LONGEST_LABEL] or "value"


def _check_name(name: str, where: str) -> str:
    try:
        return plain_name(name)
    except ValueError as error:
        raise BadInput(f"{where}: {error}") from None
