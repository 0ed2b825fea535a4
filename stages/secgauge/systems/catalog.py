"""All the kinds of system that a track takes: its own, those in kinds/, models and presets."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from secgauge.core.kinds import Kinds, joined
from secgauge.core.registry import Registry, module_with
from secgauge.core.settings import Kind
from secgauge.providers import PROVIDERS
from secgauge.systems.model import ModelSystem
from secgauge.systems.projects import ANY_FAMILY, CODE_TRACKS
from secgauge.systems.recipe import PRESETS, read_recipe
from secgauge.systems.system import System

SYSTEMS = Registry(
    "secgauge.systems",
    "secgauge.systems.kinds",
    module_with(SYSTEM="secgauge.systems.system:System"),
)


def system_kinds(track: str, own: Mapping[str, str] = {}, mixin: type[Kind] | None = None) -> Kinds:
    def system(module: Any) -> type[System] | None:
        kind: type[System] = module.SYSTEM
        return kind if kind.tracks is None or track in kind.tracks else None

    def preset(path: Path) -> type[System] | None:
        """A preset for source code fits every track with code; any other, only `scanner`."""
        fits = (
            track in CODE_TRACKS if ANY_FAMILY in read_recipe(path).commands else track == "scanner"
        )
        return resolve_name("secgauge.systems.preset:Preset") if fits else None

    def model(module: Any) -> type[Kind]:
        return joined(module.SETTINGS, ModelSystem)

    sources = (SYSTEMS, system), (PROVIDERS, model), (PRESETS, preset)
    return Kinds(own, *sources, mixin=mixin, title=f"{track.title()}System")


def plugin_code_of(kind: str | None) -> str | None:
    """The digest of the plug-in that adds this kind of system; None if no plug-in does."""
    registries = (SYSTEMS, PROVIDERS, PRESETS)
    if kind is None or any(each.is_built_in(kind) for each in registries):
        return None
    return next(filter(None, (each.code_of(kind) for each in registries)), None)
