"""Checking what would fail later, before the first paid call.

A problem stops only work that has something to buy. So a teammate with no key, whose answers
are all stored, is not stopped by a check of the judge's key.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput, SecgaugeError, suggest
from secgauge.core.status import Status
from secgauge.core.tables import Table
from secgauge.judge.judges import Judge
from secgauge.pipeline import layout, steps
from secgauge.pipeline.evaluation import Evaluation
from secgauge.pipeline.params import PARAMS, load_params
from secgauge.pipeline.scoring import Scorer
from secgauge.runner.estimate import Tally
from secgauge.runner.work import Runner
from secgauge.systems.system import System
from secgauge.tracks.measuring import ENDS
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track


def for_run(evaluation: Evaluation, out: Path) -> Runner:
    """Check a `secgauge run`. Returns a runner that raises any problem in place of a paid call."""
    track, settings, runner = evaluation.track, evaluation.settings, evaluation.runner
    (cases,) = map(evaluation.cases, settings.datasets)
    _check_writable(out, "--out: ")
    systems = list(settings.systems.values())
    judges = [settings.judge_of(system) for system in systems]

    def check() -> None:
        _check_track(evaluation)
        if settings.baseline and (baseline := settings.systems[settings.baseline]).paid:
            _check_baseline(track, baseline, cases, settings, runner)
        for system, judge in zip(systems, judges, strict=True):
            if system.paid:
                _check_reachable(judge)

    return _guarded(runner, check) if any(it and it.paid for it in [*systems, *judges]) else runner


def for_stage(track_name: str, verb: str, system_name: str, runner: Runner) -> Runner:
    """Check the whole workspace for a paid stage. Returns a runner as `for_run` does."""

    def check() -> None:
        params = load_params()
        for name, settings in params.items():
            # A clone may lack a dataset, and still run the other tracks.
            if settings.systems and all(each.path.exists() for each in settings.datasets.values()):
                _check_track(Evaluation(tracks.load(name), settings, runner))
        own = params[track_name]
        for outs in (
            layout.Outs.of(verb, track_name, system_name),
            layout.Outs.of("score", track_name),
        ):
            _check_writable(outs.folder(private=False))
            _check_writable(outs.folder(private=True))
        _check_writable(layout.METRICS / track_name)
        if verb == "predict":
            _check_reachable(own.judge_of(own.systems[system_name]))

    return _guarded(runner, check)


def _guarded(runner: Runner, check: Callable[[], None]) -> Runner:
    if runner.forbid:
        return runner
    try:
        _check_writable(runner.journal)
        check()
    except SecgaugeError as problem:
        return replace(runner, forbid=problem)
    return runner


def _check_writable(folder: Path, option: str = "") -> None:
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        remedy = "choose another" if option else "make it one"
        raise BadInput(f"{option}{nearest} is not a folder that can be written to; {remedy}")


def _check_track(evaluation: Evaluation) -> None:
    """What the judge and score steps would refuse, whatever the systems answer."""
    track, settings, runner = evaluation.track, evaluation.settings, evaluation.runner
    evaluation.check_together()
    for name, system in settings.systems.items():
        scored = evaluation.claimed(name)
        _check_gates(track, settings, name, scored)
        if track.judging:
            nothing = Table(track.predictions.frame([]))
            for table in scored.values():
                steps.judge(track, system, table, nothing, settings, replace(runner, dry=[]))


def _check_gates(
    track: Track[Any], settings: TrackSettings, system: str, scored: Mapping[str, Table]
) -> None:
    columns = [name for name, _ in track.scoring.grades.columns]
    for number, gate in enumerate(settings.gates):
        if not gate.holds(system):
            continue
        where = f"{PARAMS}: {track.name}.gates.{number}"
        gated = [cases for name, cases in scored.items() if gate.dataset in (None, name)]
        if not gated:
            raise BadInput(f"{where}: {system} is not scored there; correct its `dataset`")
        for column in sorted(gate.no_new.keys() - columns):
            raise BadInput(f"{where}: no_new: no column {column!r}; {suggest(column, columns)}")
        if gate.metric and gate.metric not in (names := _metric_names(track, settings, gated[0])):
            raise BadInput(f"{where}: no metric {gate.metric!r}; {suggest(gate.metric, names)}")


def _metric_names(track: Track[Any], settings: TrackSettings, cases: Table) -> set[str]:
    metrics = [metric.name for metric in track.scoring.metrics(settings, cases.frame)]
    controls: Iterable[Mapping[str, Any]] = Scorer(track, cases, settings).controls.values()
    return {
        *metrics,
        *(f"{metric}_{end}" for metric in metrics for end in ENDS),
        *(name for values in controls for name in values),
        # A control has none of these.
        *(status.value for status in Status),
        *("judge_cost_usd", "beats_controls"),
    }


def _check_baseline(
    track: Track[Any], baseline: System, cases: Table, settings: TrackSettings, runner: Runner
) -> None:
    """Try it without buying anything. It needs its key only if some answer is not stored."""
    tallies: list[Tally] = []
    steps.predict(track, baseline, cases, settings, replace(runner, dry=tallies))
    if any(tally.missing for tally in tallies):
        baseline.check_ready()


def _check_reachable(judge: Judge | None) -> None:
    if judge:
        judge.check_ready()
