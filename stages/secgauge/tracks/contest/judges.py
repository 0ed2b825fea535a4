"""Deciding which findings match each truth: by similarity, by labels or by a model."""

import logging
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Annotated, Self

import polars as pl
import pyarrow as pa

from secgauge.core.digest import digest_path
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Mark, Provenance
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_records, unique
from secgauge.core.tables import Output, Row, Schema
from secgauge.core.validation import Folded
from secgauge.judge.hearing import Hearing
from secgauge.judge.verdicts import MatchLevel
from secgauge.judge.voting import verbose
from secgauge.runner.prompts import Prompt
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.tracks.contest import importers
from secgauge.tracks.contest.contests import audited_contests
from secgauge.tracks.contest.model_judge import Voting
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.contest.shortlist import shortlists
from secgauge.tracks.contest.similarity import similarities
from secgauge.tracks.contest.staleness import FirstUses, content_digest
from secgauge.tracks.labelled import labels_of_chosen
from secgauge.tracks.track import Evidence

log = logging.getLogger(__name__)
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
    about: MaybeFilled = None
    """The digest of the truth and findings that it was written for. `--verbose` shows it."""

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
        self._has_stale_labels = False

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
        # A whole file of labels is gone through again for a new audit; a file of reviews is not.
        edition = None if may_be_none else digest_path(path)
        return [label.model_dump() for label in self._not_stale(path, labels, edition)]

    def _not_stale(
        self, path: Path, labels: list[Placed[Label]], edition: str | None
    ) -> list[Label]:
        """The labels whose truth and findings still read as they did. The others are reported.

        A line with no matches cannot show that it was checked again, so a new `edition` of the
        file is taken to say so.
        """
        contests = {each.name: each for each in self._contests}
        first_uses, fresh = FirstUses(self.runner.journal.with_name("labelled"), path), []
        for where, label in labels:
            matches = sorted((match.finding_id, match.verdict) for match in label.matches)
            now = content_digest(contests[label.contest], label.truth_id, dict(matches))
            if now == (label.about or first_uses.about([label.case_id, matches or edition], now)):
                verbose.info('%s | "about": "%s"', where, now)
                fresh.append(label)
            else:
                self._has_stale_labels = True
                log.warning(
                    "%s: this review of %s is stale and is not used, since the truth or its "
                    'findings have changed; correct it, or add "about": "%s" if it still holds',
                    *(where, label.case_id, now),
                )
        if self.runner.dry is None:
            first_uses.save()
        return fresh

    def output(
        self, rows: Sequence[Row], provenance: Provenance, responses: bytes | None = None
    ) -> Output:
        if self._has_stale_labels:
            provenance = provenance.marked(Mark.STALE_REVIEWS)
        return super().output(rows, provenance, responses)

    def by_votes(self, session: Session, prompt: Prompt) -> list[Row]:
        return Voting(session, prompt, self._settings).verdicts(self._contests)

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
            for contest in self._contests
            for truth, findings in shortlists(contest, self._settings.shortlist)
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
