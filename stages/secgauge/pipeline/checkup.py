"""Trying each configured system and judge as far as that is free."""

from collections.abc import Iterator, Mapping

from secgauge.core.errors import SecgaugeError
from secgauge.core.registry import plugin_fault
from secgauge.core.settings import Kind
from secgauge.tracks.settings import TrackSettings


def checkup(params: Mapping[str, TrackSettings]) -> Iterator[tuple[str, bool, str]]:
    """Each one's name, whether it passed, and what was found."""
    for track, settings in params.items():
        settings.uses_plugins()  # Raises if an importer cannot be loaded.
        for name, system in settings.systems.items():
            yield f"{track} {name}", *_try(system)
            if (judge := settings.judge_of(system)) and judge.uses_prompt:
                yield f"{track} {name}'s judge", *_try(judge)


def _try(kind: Kind) -> tuple[bool, str]:
    try:
        return True, kind.check()
    except SecgaugeError as error:
        return False, str(error)
    except Exception as error:
        if (fault := plugin_fault(error)) is None:
            raise
        return False, str(fault)
