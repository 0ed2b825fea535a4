"""The benchmarks. To add one, write its package and name it here and in dvc.yaml."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from secgauge.tracks.settings import TrackSettings
    from secgauge.tracks.track import Track

TRACKS = ("advisory", "scanner", "prevention", "contest", "pairs")


def settings_model(name: str) -> type["TrackSettings"]:
    """Apart from `load`, so that settings can be checked without the import of polars."""
    return cast("type[TrackSettings]", import_module(f"{__name__}.{name}.settings").MODEL)


def load(name: str) -> "Track[Any]":
    return cast("Track[Any]", import_module(f"{__name__}.{name}.track").TRACK)
