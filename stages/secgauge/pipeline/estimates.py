"""Running all paid work dry, to see what the journal lacks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from secgauge import tracks
from secgauge.core.tables import Table
from secgauge.pipeline import lock, steps
from secgauge.pipeline.earlier_answers import runner_here
from secgauge.runner.estimate import Estimate, Tally, estimate
from secgauge.runner.work import Runner
from secgauge.tracks.settings import TrackSettings


def estimates(params: Mapping[str, TrackSettings], locked: bool) -> Iterator[tuple[str, Estimate]]:
    """`locked` says whether the responses that dvc.lock points to count as stored."""
    runner = runner_here()
    for track, settings in params.items():
        yield from _of_track(track, settings, locked, runner)


def _of_track(
    name: str, settings: TrackSettings, locked: bool, runner: Runner
) -> Iterator[tuple[str, Estimate]]:
    track = tracks.load(name)

    @cache
    def cases(dataset: str) -> Table:
        return steps.prepare(track, settings.datasets[dataset], settings)

    for label, system in settings.systems.items():
        kinds = {"predict": system, "judge": settings.judge_of(system)}
        paid = {verb: kind for verb, kind in kinds.items() if kind and kind.paid}
        if not paid:
            continue
        for verb in paid if locked else ():
            lock.adopt_responses(lock.stage_name(verb, name, label))
        tallies: dict[str, list[Tally]] = {"predict": [], "judge": []}
        dry = {verb: replace(runner, dry=tally) for verb, tally in tallies.items()}
        for dataset in settings.datasets_of(system):
            if (taken := steps.claimed(track, system, cases(dataset), settings)) is None:
                continue
            predicted = steps.predict(track, system, taken, settings, dry["predict"])
            if "judge" in paid:
                steps.judge(track, system, taken, predicted.table, settings, dry["judge"])
        unanswered = "predict" in paid and any(each.missing for each in tallies["predict"])
        for verb in paid:
            stage = lock.stage_name(verb, name, label) if locked else verb
            yield stage, estimate(tallies[verb], awaits_system=verb == "judge" and unanswered)
