"""Trying each configured system and judge as far as that is free."""

import asyncio
from collections.abc import Iterator, Mapping

from secgauge import providers, tracks
from secgauge.core.errors import SecgaugeError
from secgauge.core.files import files_in
from secgauge.core.settings import Kind
from secgauge.providers.failures import Transient
from secgauge.providers.settings import Asked, Model, Recorded
from secgauge.runner.journal import read_export
from secgauge.tracks.settings import TrackSettings

_SECONDS = 20


def checkup(params: Mapping[str, TrackSettings]) -> Iterator[tuple[str, bool, str]]:
    """Each one's name, whether it passed, and what was found."""
    for track, settings in params.items():
        for name, system in settings.systems.items():
            yield f"{track} {name}", *_try(track, system)
            if isinstance(judge := settings.judge_of(system), Asked):
                yield f"{track} {name}'s judge", *_try(track, judge)


def _try(track: str, kind: Kind) -> tuple[bool, str]:
    try:
        if isinstance(kind, Recorded):
            answers = sum(len(read_export(file).lines) for file in files_in(kind.path, ".jsonl"))
            return True, f"{kind.path} has {answers} answers"
        if isinstance(kind, Model):
            check = providers.provider(kind.kind).check(kind)
            return True, asyncio.run(asyncio.wait_for(check, _SECONDS))
        return True, tracks.load(track).check(kind)
    except (SecgaugeError, Transient) as error:
        return False, str(error)
    except TimeoutError:
        return False, f"no answer in {_SECONDS} s; check `base_url`"
