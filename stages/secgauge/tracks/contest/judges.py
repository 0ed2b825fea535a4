"""Deciding which findings match each truth: by labels, by similarity or by a model."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl
import pyarrow as pa

from secgauge.core.digest import digest_path, short
from secgauge.core.tables import Row, Schema, Table
from secgauge.judge.verdicts import MatchLevel
from secgauge.runner.session import Runner
from secgauge.tracks.contest.contests import Contest, audited_contests
from secgauge.tracks.contest.labels import labels_of, read_labels
from secgauge.tracks.contest.model_judge import ModelJudge
from secgauge.tracks.contest.settings import ContestSettings, Judge, Offline
from secgauge.tracks.contest.similarity import similarities
from secgauge.tracks.outputs import judge_output, local_output
from secgauge.tracks.settings import Labels
from secgauge.tracks.track import Evidence, Output

# The offline judge gives a similarity and no verdict, so that a new floor needs no judging.
_MATCH = pa.struct(
    [
        ("finding_id", pa.string()),
        ("verdict", pa.string()),
        ("similarity", pa.float64()),
        ("reason", pa.string()),
    ]
)
VERDICTS = Schema(
    "contest/verdicts",
    ["contest", "truth_id"],
    [("contest", pa.string()), ("truth_id", pa.string()), ("matches", pa.list_(_MATCH))],
)
"""A truth that could not be judged has no row, or null for its matches."""


def judge(kind: Judge, evidence: Evidence, settings: ContestSettings, runner: Runner) -> Output:
    audited, system = audited_contests(evidence), evidence.system
    reviewed = VERDICTS.frame(
        read_labels(system.reviews, audited, settings, may_be_none=True) if system.reviews else []
    )
    output = verdicts_of(kind, audited, settings, runner)
    if system.reviews is None:
        return output
    about = dict(output.table.about)
    about["version"] += f" reviews={short(digest_path(system.reviews))}"
    about["marks"] = [*about["marks"], "reviewed"]
    others = output.table.frame.join(reviewed, list(VERDICTS.key), "anti")
    return replace(output, table=Table(pl.concat([others, reviewed]), about))


def check(kind: Judge, evidence: Evidence, settings: ContestSettings, runner: Runner) -> None:
    chosen = set(evidence.cases["case_id"])
    if evidence.system.reviews:
        labels_of(evidence.system.reviews, chosen, settings, may_be_none=True)
    if isinstance(kind, Labels):
        labels_of(kind.path, chosen, settings)
    elif not isinstance(kind, Offline):
        ModelJudge(kind, settings, runner).prompt.render(truth="{}", findings="{}")


def verdicts_of(
    kind: Judge, audited: list[Contest], settings: ContestSettings, runner: Runner
) -> Output:
    if isinstance(kind, Offline):
        rows = [row for contest in audited for row in _by_similarity(contest)]
        return local_output(VERDICTS.frame(rows), "offline", "estimate")
    if isinstance(kind, Labels):
        version = f"labels@{short(digest_path(kind.path))}"
        return local_output(VERDICTS.frame(read_labels(kind.path, audited, settings)), version)
    model = ModelJudge(kind, settings, runner)
    frame = VERDICTS.frame(model.judge(audited))
    return judge_output(frame, model.session, model.prompt, settings.voting())


def needed(predictions: pl.DataFrame) -> bool:
    return bool(predictions["findings"].list.len().sum())


def _by_similarity(contest: Contest) -> Iterator[Row]:
    matrix = similarities(contest.truths, contest.findings).tolist()
    for truth, scores in zip(contest.truths, matrix, strict=True):
        matches = [
            {"finding_id": finding["id"], "similarity": score}
            for finding, score in zip(contest.findings, scores, strict=True)
        ]
        yield {"contest": contest.name, "truth_id": truth["truth_id"], "matches": matches}


def standing(
    verdicts: pl.DataFrame, settings: ContestSettings
) -> dict[tuple[str, str], list[Row] | None]:
    """By contest and truth, the matches that are not `none` and that pass the floor."""
    match = pl.element().struct
    alike = match.field("similarity") > settings.floors.similarity
    stands = (match.field("verdict") != MatchLevel.NONE.value).fill_null(alike)
    verdicts = verdicts.with_columns(pl.col("matches").list.filter(stands))
    return {(contest, truth): found for contest, truth, found in verdicts.iter_rows()}
