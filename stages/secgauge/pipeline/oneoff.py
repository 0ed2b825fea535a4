"""One system on one dataset without DVC: `secgauge run` and `secgauge calibrate`."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from secgauge.core.errors import BadInput
from secgauge.core.files import json_bytes, read_text, write_files
from secgauge.judge import calibration
from secgauge.pipeline import preflight, private_files, steps
from secgauge.pipeline.evaluation import Evaluation
from secgauge.pipeline.layout import BOARD
from secgauge.report.scoreboard import Scoreboard
from secgauge.runner.journal import EXPORT_SUFFIX
from secgauge.tracks.measuring import DECIMALS

_WRITTEN = ".written.json"
_IT = "it"
"""The name that the command line's one dataset and one system have in the settings."""


def run(evaluation: Evaluation, out: Path) -> Scoreboard:
    """A baseline's files go to a folder of their own in `out`, which `diff` and `show` can open."""
    evaluation = _private_if_listed(evaluation)
    track, settings = evaluation.track, evaluation.settings
    dataset, system = settings.datasets[_IT], settings.systems[_IT]
    if not evaluation.claimed(_IT):
        raise steps.unclaimed(track, system.kind)
    evaluation = evaluation.narrowed_to(_IT)
    # Its controls are graded now, so that cases that cannot be scored are never paid for.
    evaluation.scorer(_IT)
    evaluation = replace(evaluation, runner=preflight.for_run(evaluation, out))
    # A system that costs nothing goes first, so that its failure comes before any payment.
    free_first = sorted(settings.systems, key=lambda name: settings.systems[name].paid)
    names = {system.kind if name == _IT else name: name for name in free_first}
    boards, board = evaluation.board(_IT, dataset.path.name, names)
    files: dict[str, bytes] = {"report.md": board.markdown().encode()}
    for shown, name in names.items():
        own: dict[str, bytes | None] = {
            **boards.scores[shown].files,
            **boards.pages(shown),
            "cases.parquet": track.data.cases.parquet(evaluation.cases(_IT)),
            BOARD: boards.stored(board, own=shown, private=dataset.private),
            "metrics.json": json_bytes(boards.scores[shown].values),
        }
        own["predictions.parquet"], own[EXPORT_SUFFIX] = evaluation.to_store("predict", name, _IT)
        if track.judging:
            judged = evaluation.to_store("judge", name, _IT)
            own["verdicts.parquet"], own[f"judge.{EXPORT_SUFFIX}"] = judged
        folder = f"{name}/" if name == settings.baseline else ""
        files |= {folder + file: content for file, content in own.items() if content}
    if dataset.private and not dataset.keep_in_git:
        private_files.keep_out_of_git(out, [*files, _WRITTEN, "report.html"])
    earlier = json.loads(read_text(out / _WRITTEN)) if (out / _WRITTEN).exists() else []
    write_files(out, files | {_WRITTEN: json_bytes(sorted(files))})
    # An earlier run's file must not pass for this one's, unless this run was made from it.
    inputs = {path.resolve() for path in settings.user_files()}
    for path in (out / name for name in (*earlier, "report.html") if name not in files):
        if path.resolve() not in inputs and path.resolve().is_relative_to(out.resolve()):
            path.unlink(missing_ok=True)
    return board


def _private_if_listed(evaluation: Evaluation) -> Evaluation:
    """Make the dataset private if params.yaml says so of its file, and `--set` does not decide."""
    dataset = evaluation.settings.datasets[_IT]
    decided = "private" in dataset.model_fields_set or dataset.has_private_rows()
    if decided or not private_files.is_listed_as_private(dataset.path):
        return evaluation
    datasets = {_IT: dataset.model_copy(update={"private": True})}
    settings = evaluation.settings.model_copy(update={"datasets": datasets})
    return replace(evaluation, settings=settings)


def calibrate(evaluation: Evaluation, labels: Path, named: bool) -> Mapping[str, float | None]:
    """Try a judge on labelled answers. `named` says whether the user named their system."""
    track, settings = evaluation.track, evaluation.settings
    if track.judging is None:
        raise BadInput(f"the {track.name} track has no judge to calibrate; choose another")

    def predictions() -> pl.DataFrame:
        if not named:
            raise BadInput("--system: missing; name the system whose answers were labelled")
        return evaluation.predictions(_IT, _IT).frame

    judge = settings.judge_of(settings.systems[_IT])
    assert judge
    cases, nothing = evaluation.cases(_IT).frame, track.predictions.frame([])
    hearing = track.judging(cases, nothing, settings, evaluation.runner)
    values = calibration.calibrate(judge, *hearing.labelled(labels, predictions))
    return {key: value and round(value, DECIMALS) for key, value in values.items()}
