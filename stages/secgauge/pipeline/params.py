"""Reading params.yaml."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import read_text
from secgauge.core.validation import validate
from secgauge.core.yaml_text import read_yaml as read_yaml
from secgauge.pipeline.matrix import expanded
from secgauge.tracks.settings import TrackSettings

PARAMS = Path("params.yaml")
EMPTY_TRACK: dict[str, Any] = {"datasets": {}, "systems": {}}


def load_params(names: Sequence[str] | None = None) -> dict[str, TrackSettings]:
    return parse_params(read_params(), names)


def read_params() -> str:
    if not PARAMS.exists():
        raise BadInput(
            f"there is no {PARAMS} here; change to a workspace, or make one with `secgauge init`"
        )
    return read_text(PARAMS)


def parse_params(text: str, names: Sequence[str] | None = None) -> dict[str, TrackSettings]:
    """The settings of the tracks that the text has, or of those named. An absent one is empty."""
    data = read_yaml(text, PARAMS)
    if not isinstance(data, dict):
        raise BadInput(f"{PARAMS}: should have a key for one or more of {', '.join(tracks.TRACKS)}")
    for key in data:
        if key not in tracks.TRACKS:
            raise BadInput(f"{PARAMS}: unknown key {key!r}; {suggest(str(key), tracks.TRACKS)}")
    if names is None:
        names = [name for name in tracks.TRACKS if name in data]
    sections = {name: expanded(data.get(name, EMPTY_TRACK), f"{PARAMS}: {name}") for name in names}
    return {
        name: validate(tracks.settings_model(name), section, str(PARAMS), [name])
        for name, section in sections.items()
    }
