"""The stages of dvc.yaml after `plan`. Each replaces its outputs only once it has them all."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import json_bytes
from secgauge.pipeline import layout, lock, preflight, steps
from secgauge.pipeline.evaluation import Evaluation
from secgauge.pipeline.layout import BOARD, Outs
from secgauge.pipeline.params import PARAMS
from secgauge.runner.journal import EXPORT_SUFFIX, Export, receipts


def prepare(evaluation: Evaluation, name: str) -> None:
    _check_name(evaluation.settings.datasets, name)
    track, dataset = evaluation.track, evaluation.settings.datasets[name]
    cases = evaluation.cases(name)
    groups = sorted(set(cases.frame[track.data.group].drop_nulls()))
    if track.data.claims and len(groups) > 1:
        raise BadInput(
            f"{PARAMS}: {track.name}.datasets.{name} mixes {', '.join(groups)}, which "
            "different systems take; list it once for each, with `only`"
        )
    for folder in sorted(track.data.folders(cases.frame)):
        if not folder.resolve().is_relative_to(dataset.path.resolve()):
            raise BadInput(
                f"{dataset.path}: DVC would not notice a change to {folder}; put both in one "
                "folder, and give that as the dataset's `path`"
            )
    files: tuple[dict[str, bytes], ...] = ({}, {})
    files[dataset.private][f"{name}.parquet"] = track.data.cases.parquet(cases)
    Outs.of("prepare", track.name, name).write(*files)


def answer(evaluation: Evaluation, verb: str, entry: str, pay_again: bool) -> None:
    """The `predict` or the `judge` stage of one entry: a system, or a matrix of variants."""
    track, entries = evaluation.track.name, evaluation.settings.entries()
    _check_name(entries, entry)
    outs = Outs.of(verb, track, entry)
    lost_responses = cache(lambda: lock.lost_responses(verb, track, entry))
    files: tuple[dict[str, bytes], ...] = ({}, {})
    for name in entries[entry]:
        folder = Outs.of(verb, track, name).path.relative_to(outs.path)
        own = _answers(evaluation, verb, name, lost_responses, pay_again)
        for kept, new in zip(files, own, strict=True):
            kept.update({(folder / file).as_posix(): content for file, content in new.items()})
    outs.write(*files)


def _answers(
    evaluation: Evaluation,
    verb: str,
    name: str,
    lost_responses: Callable[[], Mapping[bool, BadInput]],
    pay_again: bool,
) -> tuple[dict[str, bytes], ...]:
    """One system's public files and its private ones."""
    track, settings = evaluation.track, evaluation.settings
    system = settings.systems[name]
    kind = system if verb == "predict" else settings.judge_of(system)
    if kind is None:
        raise BadInput(f"the {track.name} track has no judge; remove this stage")
    runner = replace(evaluation.runner, title=f"{verb}-{track.name}@{name}")
    lost: Mapping[bool, BadInput] = {}
    if kind.paid:
        runner = preflight.for_stage(track.name, verb, name, runner)
        lost = lost_responses()
    if not evaluation.claimed(name):
        raise steps.unclaimed(track, f"{PARAMS}: {track.name}.systems.{name}")
    files: tuple[dict[str, bytes], ...] = ({}, {})
    for dataset in evaluation.claimed(name):
        private = settings.datasets[dataset].private
        forbid = lost[private] if private in lost and not pay_again else runner.forbid
        guarded = replace(evaluation, runner=replace(runner, forbid=forbid))
        files[private][f"{dataset}.parquet"], responses = guarded.to_store(verb, name, dataset)
        if responses:
            files[private][f"{dataset}.{EXPORT_SUFFIX}"] = responses
        if responses and private and lock.costs_money(type(kind)):
            bought = receipts(Export.parse(responses, dataset))
            files[False][f"{dataset}.receipts.{EXPORT_SUFFIX}"] = bytes(bought)
    return files


def score(evaluation: Evaluation) -> None:
    evaluation.check_together()
    settings = evaluation.settings
    metrics: dict[str, bytes] = {}
    files: tuple[dict[str, bytes], ...] = ({}, {})
    for dataset, entry in sorted(settings.datasets.items()):
        names = {name: name for name in settings.systems if dataset in evaluation.claimed(name)}
        boards, board = evaluation.board(dataset, dataset, names)
        for name, result in boards.scores.items():
            metrics[f"{dataset}/{name}.json"] = json_bytes(result.headline)
            own = result.files | boards.pages(name)
            files[entry.private].update({f"{dataset}/{name}/{k}": v for k, v in own.items()})
        for name, values in evaluation.scorer(dataset).controls.items():
            # No system's name has a dot.
            metrics[f"{dataset}/control.{name}.json"] = json_bytes(values)
        files[False][f"{dataset}/{BOARD}"] = boards.stored(board)
    layout.write_score(evaluation.track.name, metrics, *files)


def _check_name(members: Mapping[str, object], name: str) -> None:
    if name not in members:
        raise BadInput(f"{PARAMS} has no {name!r} there; {suggest(name, members)}")
