"""Prepare, predict and judge for one dataset, in memory."""

import logging
from typing import Any

import polars as pl

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import check_contained, read_text
from secgauge.core.provenance import Mark
from secgauge.core.records import unique
from secgauge.core.tables import Output, Row, Table
from secgauge.findings.case_paths import hashed_files
from secgauge.runner.work import Runner
from secgauge.systems.catalog import SYSTEMS
from secgauge.systems.system import System
from secgauge.systems.task import Task
from secgauge.tracks.settings import Dataset, TrackSettings
from secgauge.tracks.splits import split_of
from secgauge.tracks.track import Track

log = logging.getLogger(__name__)
_LEFT_OUT = "left_out"


def prepare(track: Track[Any], dataset: Dataset, settings: TrackSettings) -> Table:
    """The chosen cases of a dataset, checked and in a stable order."""
    dataset = dataset.located()
    path = dataset.path
    if dataset.format is None and (path.is_dir() or path.suffix.lower() == ".zip"):
        formats = " or ".join(settings.formats)
        raise BadInput(f"{path} is no JSONL or CSV file; if it is {formats}, give that as `format`")
    check_contained(path)
    rows = [
        row for _, row in unique(track.data.read(dataset, settings), lambda row: row["case_id"])
    ]
    if not rows:
        raise BadInput(f"{path}: has no cases; add one, or check the path and the `format`")
    decided = [row for row in rows if not row.get("unreviewed")]
    if not decided:
        raise BadInput(f"{path}: all {len(rows)} cases are unreviewed; decide some in `reviews`")
    whole = track.data.cases.frame(decided)
    chosen = _choose(track, whole, dataset)
    if dataset.split and not track.data.reads_split:
        chosen = split_of(track, whole, chosen, dataset)
    cases = _sample(chosen, track.data.inputs[0], dataset)
    about: dict[str, Any] = {
        "track": track.name,
        "marks": ["partial"] if len(cases) < len(chosen) else [],
    }
    if dataset.format and "tuned_tool" not in dataset.model_fields_set:
        tuned_tool = getattr(settings.formats[dataset.format], "TUNED_TOOL", None)
        dataset = dataset.model_copy(update={"tuned_tool": tuned_tool})
    if dataset.private:
        about["private"] = True
    about |= dataset.model_dump(include={"origin", "licence", "labelled_by", "tuned_tool"})
    if unreviewed := len(rows) - len(decided):
        about["not_scored"] = f"{unreviewed} unreviewed cases"
        log.warning("%s: %d unreviewed cases are not scored; see `reviews`", path, unreviewed)
    if credit := _model_credit(decided, cases):
        about["marks"].append(Mark.MODEL_LABELLED)
        about["labelled_by"] = "; ".join(filter(None, [dataset.labelled_by, credit]))
    return narrowed(track, Table(whole, about), cases, settings)


def _model_credit(rows: list[Row], cases: pl.DataFrame) -> str | None:
    """Which models decided the labels of how many of the cases, if any did."""
    ids = set(cases["case_id"])
    models = [
        name for row in rows if row["case_id"] in ids and (name := row.get("labelled_by_model"))
    ]
    if not models:
        return None
    return f"{', '.join(sorted(set(models)))} ({len(models)} model-labelled cases)"


def narrowed(track: Track[Any], cases: Table, kept: pl.DataFrame, settings: TrackSettings) -> Table:
    """The kept cases, with a note of the others, whose findings must not be taken for theirs."""
    dropped = cases.frame.join(kept, on="case_id", how="anti")
    left_out = cases.about.get(_LEFT_OUT, {}) | hashed_files(track.data.files(dropped, settings))
    return Table(kept, {**cases.about, _LEFT_OUT: left_out} if left_out else cases.about)


def _choose(track: Track[Any], cases: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    keep = pl.lit(True)
    if dataset.only:
        groups = set(cases[track.data.group].drop_nulls())
        for name in dataset.only:
            if name not in groups:
                remedy = suggest(name, groups)
                raise BadInput(f"{dataset.path}: only: no {track.data.group} {name!r}; {remedy}")
        keep &= pl.col(track.data.group).is_in(dataset.only)
    if dataset.exclude:
        ids, excluded = set(cases["case_id"]), []
        for number, line in enumerate(map(str.strip, read_text(dataset.exclude).split("\n")), 1):
            if line in ids:
                excluded.append(line)
            elif line and not line.startswith("#"):
                where = f"{dataset.exclude}, line {number}"
                raise BadInput(
                    f"{where}: {dataset.path} has no case {line!r}; correct or remove it"
                )
        keep &= ~pl.col("case_id").is_in(pl.lit(excluded, pl.List(pl.String)))
    chosen = cases.filter(keep)
    if chosen.is_empty():
        raise BadInput(f"{dataset.path}: `only` and `exclude` leave no cases; loosen them")
    return chosen


def _sample(cases: pl.DataFrame, column: str, dataset: Dataset) -> pl.DataFrame:
    """A larger `limit` keeps the smaller sample, so its answers are not paid for again."""
    if dataset.limit is None:
        return cases
    shuffled = sorted(set(cases[column]), key=lambda name: digest([dataset.seed, name]))
    return cases.filter(pl.col(column).is_in(shuffled[: dataset.limit]))


def claimed(
    track: Track[Any], system: System, cases: Table, settings: TrackSettings
) -> Table | None:
    """The cases that a system is scored on; None if it takes none of them."""
    groups = track.data.claims(system, settings) if track.data.claims else None
    if groups is None:
        return cases
    taken = cases.frame.filter(
        pl.col(track.data.group).is_in(pl.lit(list(groups), pl.List(pl.String)))
    )
    return None if taken.is_empty() else narrowed(track, cases, taken, settings)


def unclaimed(track: Track[Any], name: str) -> BadInput:
    return BadInput(
        f"{name} takes no {track.data.group} of these cases; check its `claims`, or remove it"
    )


def task_for(track: Track[Any], cases: Table, settings: TrackSettings, runner: Runner) -> Task:
    """A system gets the input columns and no others."""
    inputs = cases.frame.select(track.data.inputs).unique(track.data.inputs[0], maintain_order=True)
    task = track.task(inputs, settings, runner)
    task.left_out = cases.about.get(_LEFT_OUT, {})
    task.keep_from_systems(cases.frame)
    return task


def predict(
    track: Track[Any], system: System, cases: Table, settings: TrackSettings, runner: Runner
) -> Output:
    task = task_for(track, cases, settings, runner)
    if system.plugin_code and SYSTEMS.code_of(system.kind):
        task.plugin = system.kind
    if not isinstance(output := system.answer(task), Output):
        raise BadInput(f"the plug-in {system.kind}: `answer` should return `task.output(...)`")
    return output


def judge(
    track: Track[Any],
    system: System,
    cases: Table,
    predictions: Table,
    settings: TrackSettings,
    runner: Runner,
) -> Output:
    kind = settings.judge_of(system)
    assert track.judging and kind
    hearing = track.judging(cases.frame, predictions.frame, settings, runner)
    return kind.decide_and_review(hearing, system.reviews_file())
