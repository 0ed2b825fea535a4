"""Deciding which findings match each truth: by similarity, by labels or by a model."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Annotated, Self

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.provenance import Mark, Provenance
from secgauge.core.records import Filled, MaybeFilled, Record, read_records, unique
from secgauge.core.tables import Output, Row, Schema
from secgauge.core.validation import Folded
from secgauge.judge.hearing import Hearing
from secgauge.judge.verdicts import MatchLevel
from secgauge.runner.prompts import Prompt
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.tracks.contest import importers
from secgauge.tracks.contest.contests import audited_contests
from secgauge.tracks.contest.model_judge import judge_truth
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.contest.similarity import shortlists, similarities
from secgauge.tracks.labelled import labels_of_chosen
from secgauge.tracks.track import Evidence

_PROMPT = Path(__file__).with_name("judge.jinja")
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
    verdict: Annotated[MatchLevel, Folded]
    reason: MaybeFilled = None


class Label(Record):
    contest: Filled
    truth_id: Filled
    matches: list[Match]

    @property
    def case_id(self) -> str:
        return f"{self.contest}/{self.truth_id}"


class ContestHearing(Hearing):
    verdicts = VERDICTS

    def __init__(
        self,
        cases: pl.DataFrame,
        predictions: pl.DataFrame,
        settings: ContestSettings,
        runner: Runner,
    ) -> None:
        super().__init__(cases, predictions, runner)
        self._settings = settings
        self._contests = audited_contests(Evidence(cases, predictions))

    @staticmethod
    def needed(predictions: pl.DataFrame) -> bool:
        return bool(predictions["findings"].list.len().sum())

    def by_rules(self) -> Output:
        rows = []
        for contest in self._contests:
            matrix = similarities(contest.truths, contest.findings).tolist()
            for truth, scores in zip(contest.truths, matrix, strict=True):
                pairs = zip(contest.findings, scores, strict=True)
                matches = [{"finding_id": it["id"], "similarity": score} for it, score in pairs]
                rows.append(truth | {"matches": matches})
        return self.output(rows, Provenance("offline", marks=(Mark.ESTIMATE,)))

    def by_labels(self, path: Path, may_be_none: bool = False) -> list[Row]:
        findings = {each.name: {it["id"] for it in each.findings} for each in self._contests}
        records = unique(read_records(path, Label), lambda label: label.case_id)
        chosen = set(self.cases["case_id"])
        labels = labels_of_chosen(
            path, records, chosen, self._settings, importers.read, may_be_none
        )
        labels = [(where, label) for where, label in labels if label.contest in findings]
        for where, label in labels:
            placed = ((f"{where}, match {n}", match) for n, match in enumerate(label.matches, 1))
            for spot, match in unique(placed, lambda match: match.finding_id):
                if match.finding_id not in findings[label.contest]:
                    raise BadInput(
                        f"{spot}: this system has no finding {match.finding_id!r} in "
                        f"{label.contest}; correct the id, or use the labels of its findings"
                    )
        return [label.model_dump() for _, label in labels]

    def by_votes(self, session: Session, prompt: Prompt) -> list[Row]:
        return session.ask_each(
            self._shortlists(), lambda each: judge_truth(*each, session, prompt, self._settings)
        )

    def _shortlists(self) -> list[tuple[Row, list[Row]]]:
        size = self._settings.shortlist
        return [each for contest in self._contests for each in shortlists(contest, size)]

    def prompt(self, own: Path | None) -> Prompt:
        prompt = Prompt(own or _PROMPT, ["truth", "findings"])
        prompt.render(truth="{}", findings="{}")
        return prompt

    def voting(self) -> object:
        return self._settings.voting()

    def labelled(
        self, path: Path, predictions: Callable[[], pl.DataFrame]
    ) -> tuple[Self, pl.DataFrame]:
        """Whole contests, so that the judge is asked just what a run would ask it."""
        whole = type(self)(self.cases, predictions(), self._settings, self.runner)
        right = VERDICTS.frame(whole.by_labels(path))
        audits = whole.predictions.join(right, "contest", "semi")
        return type(self)(self.cases, audits, self._settings, self.runner), right

    def positives(self, verdicts: pl.DataFrame) -> dict[Hashable, tuple[str, bool]]:
        """A positive is a truth that has a match."""
        found = standing(verdicts, self._settings).items()
        return {key: (key[0], bool(matches)) for key, matches in found if matches is not None}

    def further_agreement(self, right: pl.DataFrame, said: pl.DataFrame) -> dict[str, float | None]:
        """What the shortlist loses."""
        listed = {
            (truth["contest"], truth["truth_id"], finding["id"])
            for truth, findings in self._shortlists()
            for finding in findings
        }
        labelled = standing(right, self._settings).items()
        pairs = {(*key, match["finding_id"]) for key, each in labelled for match in each or ()}
        return {
            "labelled_matches": len(pairs),
            "shortlist_lost": len(pairs - listed),
            "shortlist_recall": len(pairs & listed) / len(pairs) if pairs else None,
        }


def standing(
    verdicts: pl.DataFrame, settings: ContestSettings
) -> dict[tuple[str, str], list[Row] | None]:
    """By contest and truth, the matches that are not `none` and that pass the floor."""
    match = pl.element().struct
    alike = match.field("similarity") > settings.floors.similarity
    stands = (match.field("verdict") != MatchLevel.NONE.value).fill_null(alike)
    verdicts = verdicts.with_columns(pl.col("matches").list.filter(stands))
    return {(contest, truth): found for contest, truth, found in verdicts.iter_rows()}
