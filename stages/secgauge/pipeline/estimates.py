"""Running every model's work dry, to see what the journal lacks."""

from collections.abc import Iterator, Mapping
from functools import cache

from secgauge import tracks
from secgauge.core.tables import Table
from secgauge.pipeline import layout, lock, steps
from secgauge.providers.settings import Model
from secgauge.runner.estimate import Estimate, estimate
from secgauge.runner.session import Runner, Session
from secgauge.tracks.settings import TrackSettings


def estimates(params: Mapping[str, TrackSettings], locked: bool) -> Iterator[tuple[str, Estimate]]:
    """`locked` says whether the responses that dvc.lock points to count as stored."""
    for track, settings in params.items():
        yield from _of_track(track, settings, locked)


def _of_track(name: str, settings: TrackSettings, locked: bool) -> Iterator[tuple[str, Estimate]]:
    track = tracks.load(name)

    @cache
    def cases(dataset: str) -> Table:
        return steps.prepare(track, settings.datasets[dataset], settings)

    for label, system in settings.systems.items():
        kinds = {"predict": system, "judge": settings.judge_of(system)}
        paid = {verb: kind for verb, kind in kinds.items() if isinstance(kind, Model)}
        if not paid:
            continue
        for verb in paid if locked else ():
            lock.adopt_responses(lock.stage_name(verb, name, label))
        sessions: list[Session] = []
        runner = Runner(layout.journal_root(), dry=sessions)
        for dataset in settings.datasets_of(system):
            if (taken := steps.claimed(track, system, cases(dataset), settings)) is None:
                continue
            predicted = steps.predict(track, system, taken, settings, runner)
            if "judge" in paid:
                steps.judge(track, system, taken, predicted.table, settings, runner)
        for verb, kind in paid.items():
            own = [session for session in sessions if session.settings is kind]
            yield lock.stage_name(verb, name, label) if locked else verb, estimate(kind, own)
