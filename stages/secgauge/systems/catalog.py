"""All the kinds of system that a track takes: its own, those in kinds/, models and presets."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from secgauge.core.kinds import Kinds, joined
from secgauge.core.registry import Registry
from secgauge.core.settings import Kind
from secgauge.providers import PROVIDERS
from secgauge.systems.model import ModelSystem
from secgauge.systems.projects import ANY_FAMILY, CODE_TRACKS
from secgauge.systems.recipe import PRESETS, read_recipe
from secgauge.systems.system import System

SYSTEMS = Registry("secgauge.systems", "secgauge.systems.kinds")


def system_kinds(track: str, own: Mapping[str, str] = {}, mixin: type[Kind] | None = None) -> Kinds:
    def system(module: Any) -> type[System] | None:
        kind: type[System] = module.SYSTEM
        return kind if kind.tracks is None or track in kind.tracks else None

    def preset(path: Path) -> type[System] | None:
        """Only the scanner track has other families of files than source code."""
        fits = (
            track in CODE_TRACKS if ANY_FAMILY in read_recipe(path).commands else track == "scanner"
        )
        return resolve_name("secgauge.systems.preset:Preset") if fits else None

    def model(module: Any) -> type[Kind]:
        return joined(module.SETTINGS, ModelSystem)

    return Kinds(own, (SYSTEMS, system), (PROVIDERS, model), (PRESETS, preset), mixin=mixin)
