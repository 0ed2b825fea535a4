"""Trying each configured system and judge as far as that is free."""

from collections.abc import Iterator, Mapping

from secgauge.core.errors import SecgaugeError
from secgauge.core.settings import Kind
from secgauge.tracks.settings import TrackSettings


def checkup(params: Mapping[str, TrackSettings]) -> Iterator[tuple[str, bool, str]]:
    """Each one's name, whether it passed, and what was found."""
    for track, settings in params.items():
        for name, system in settings.systems.items():
            yield f"{track} {name}", *_try(system)
            if (judge := settings.judge_of(system)) and judge.uses_prompt:
                yield f"{track} {name}'s judge", *_try(judge)


def _try(kind: Kind) -> tuple[bool, str]:
    try:
        return True, kind.check()
    except SecgaugeError as error:
        return False, str(error)
