"""Running all paid work dry, to see what the journal lacks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from secgauge import tracks
from secgauge.pipeline import lock
from secgauge.pipeline.earlier_answers import runner_here
from secgauge.pipeline.evaluation import Evaluation
from secgauge.runner.estimate import Estimate, Tally, estimate
from secgauge.tracks.settings import TrackSettings


def estimates(params: Mapping[str, TrackSettings], locked: bool) -> Iterator[tuple[str, Estimate]]:
    """`locked` says whether the responses that dvc.lock points to count as stored."""
    runner = runner_here()
    for track, settings in params.items():
        yield from of_track(Evaluation(tracks.load(track), settings, runner), locked)


def of_track(evaluation: Evaluation, locked: bool) -> Iterator[tuple[str, Estimate]]:
    """An estimate for each paid step, by its stage if `locked` and otherwise by its verb."""
    name, settings = evaluation.track.name, evaluation.settings
    for label, system in settings.systems.items():
        kinds = {"predict": system, "judge": settings.judge_of(system)}
        paid = {verb: kind for verb, kind in kinds.items() if kind and kind.paid}
        if not paid:
            continue
        for verb in paid if locked else ():
            lock.adopt_responses(lock.stage_name(verb, name, label))
        tallies: dict[str, list[Tally]] = {"predict": [], "judge": []}
        own = evaluation.narrowed_to(label)
        dry = {it: replace(own, runner=replace(own.runner, dry=tallies[it])) for it in tallies}
        for dataset in evaluation.claimed(label):
            dry["predict"].predictions(label, dataset)
            if "judge" in paid:
                dry["judge"].verdicts(label, dataset)
        unanswered = "predict" in paid and any(each.missing for each in tallies["predict"])
        for verb in paid:
            stage = f"{verb}-{name}@{label}" if locked else verb
            yield stage, estimate(tallies[verb], awaits_system=verb == "judge" and unanswered)
