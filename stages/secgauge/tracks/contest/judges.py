"""Deciding which findings match each truth: by labels, by similarity or by a model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import pyarrow as pa

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, MaybeFilled, Record, read_records, unique
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema
from secgauge.core.validation import Folded
from secgauge.judge.verdicts import Verdict
from secgauge.runner.session import Runner
from secgauge.tracks.contest.contests import Contest, contests
from secgauge.tracks.contest.model_judge import ModelJudge
from secgauge.tracks.contest.settings import ContestSettings, Judge, Labels, Offline
from secgauge.tracks.contest.similarity import similarities
from secgauge.tracks.outputs import local_output, model_output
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


class Match(Record):
    finding_id: Filled
    verdict: Annotated[Verdict, Folded]
    reason: MaybeFilled = None


class Label(Record):
    contest: Filled
    truth_id: Filled
    matches: list[Match]


def judge(kind: Judge, evidence: Evidence, settings: ContestSettings, runner: Runner) -> Output:
    audited = [contest for contest in contests(evidence) if contest.status is Status.OK]
    if isinstance(kind, Offline):
        rows = [row for contest in audited for row in _by_similarity(contest)]
        return local_output(VERDICTS.frame(rows), "offline", "estimate")
    if isinstance(kind, Labels):
        version = f"labels@{short(digest_path(kind.path))}"
        return local_output(VERDICTS.frame(_by_labels(kind, audited)), version)
    model = ModelJudge(kind, settings, runner)
    output = model_output(VERDICTS.frame(model.judge(audited)), model.session, model.prompt)
    about = dict(output.table.about)
    about["version"] += f"+{short(digest([about.pop('prompt'), settings.voting()]))}"
    return replace(output, table=replace(output.table, about=about))


def _by_similarity(contest: Contest) -> Iterator[Row]:
    matrix = similarities(contest.truths, contest.findings).tolist()
    for truth, scores in zip(contest.truths, matrix, strict=True):
        matches = [
            {"finding_id": finding["id"], "similarity": score}
            for finding, score in zip(contest.findings, scores, strict=True)
        ]
        yield {"contest": contest.name, "truth_id": truth["truth_id"], "matches": matches}


def _by_labels(kind: Labels, audited: list[Contest]) -> list[Row]:
    findings = {each.name: {finding["id"] for finding in each.findings} for each in audited}
    truths = {(each.name, truth["truth_id"]) for each in audited for truth in each.truths}
    rows = []
    labels = unique(read_records(kind.path, Label), lambda each: f"{each.contest}/{each.truth_id}")
    for where, label in labels:
        if (label.contest, label.truth_id) not in truths:
            continue
        placed = ((f"{where}, match {n}", match) for n, match in enumerate(label.matches, 1))
        for spot, match in unique(placed, lambda match: match.finding_id):
            if match.finding_id not in findings[label.contest]:
                raise BadInput(
                    f"{spot}: this system has no finding {match.finding_id!r} in {label.contest}; "
                    "correct the id, or use the labels that were made for its findings"
                )
        rows.append(label.model_dump())
    if truths and not rows:
        raise BadInput(f"{kind.path} labels none of the chosen truths; check its ids")
    return rows
