"""Reading params.yaml."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import read_text
from secgauge.core.validation import validate
from secgauge.tracks.settings import TrackSettings

PARAMS = Path("params.yaml")


def read_yaml(text: str, name: object) -> Any:
    """By YAML 1.2, as DVC reads it."""
    try:
        return YAML(typ="safe").load(text)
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


def load_params(names: Sequence[str] = tracks.TRACKS) -> dict[str, TrackSettings]:
    return parse_params(read_params(), names)


def read_params() -> str:
    if not PARAMS.exists():
        raise BadInput(
            f"there is no {PARAMS} here; change to a workspace, or make one with `secgauge init`"
        )
    return read_text(PARAMS)


def parse_params(text: str, names: Sequence[str] = tracks.TRACKS) -> dict[str, TrackSettings]:
    data = read_yaml(text, PARAMS)
    if not isinstance(data, dict):
        raise BadInput(f"{PARAMS}: should have a key for each of {', '.join(tracks.TRACKS)}")
    for key in data:
        if key not in tracks.TRACKS:
            raise BadInput(f"{PARAMS}: unknown key {key!r}; {suggest(str(key), tracks.TRACKS)}")
    for name in names:
        if name not in data:
            raise BadInput(
                f"{PARAMS}: {name}: missing; add it with `datasets: {{}}` and `systems: {{}}`, "
                "as `secgauge upgrade` does"
            )
    return {
        name: validate(tracks.settings_model(name), data[name], str(PARAMS), [name])
        for name in names
    }
