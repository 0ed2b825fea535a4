"""One sweep: race the variants on the working part, then test the winner on the holdout."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from secgauge.compare.aligning import Side, among
from secgauge.compare.guards import Criteria
from secgauge.compare.ranks import compare_systems
from secgauge.compare.verdict import Comparison
from secgauge.core.digest import digest, digest_bytes
from secgauge.core.errors import BadInput, BatchUnderWay, Incomplete
from secgauge.core.tables import Table
from secgauge.execute.source.settings import Sourced
from secgauge.pipeline import places, preflight, steps
from secgauge.pipeline.boards import Boards
from secgauge.pipeline.evaluation import Evaluation
from secgauge.providers.served import Batchable
from secgauge.report.scoreboard import Scoreboard
from secgauge.runner.progress import Progress
from secgauge.runner.work import Runner
from secgauge.sweep import holdout, racing
from secgauge.sweep.racing import INCUMBENT, Round, Standing
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track

IT = "it"
"""The name of the one dataset and the one system in a variant's settings."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Variant:
    choice: Mapping[str, str]
    """Each varied key and its value, as typed."""
    settings: TrackSettings

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.choice.items())

    def predicting(self) -> dict[str, Any]:
        return self.settings.predicting(self.settings.systems[IT])


def with_system(settings: TrackSettings, **changes: Any) -> TrackSettings:
    """A variant's settings with these keys of its system changed, and not validated again."""
    system = settings.systems[IT].model_copy(update=changes)
    return settings.model_copy(update={"systems": {IT: system}})


@dataclass(frozen=True)
class Outcome:
    rounds: Sequence[Round]
    winner: int
    comparison: Comparison
    """From the incumbent to the winner, on the holdout."""
    board: Scoreboard
    """Those two and the controls, on the holdout."""
    holdout_uses: int


class Sweep:
    """Making one checks the variants and divides the cases. Only `run` buys anything."""

    def __init__(
        self,
        track: Track[Any],
        variants: Sequence[Variant],
        runner: Runner,
        holdout_share: float,
        seed: int,
        max_cost_per_case: float | None = None,
    ) -> None:
        self.track, self.variants, self._max_cost = track, variants, max_cost_per_case
        self.calls = 0
        """How many were bought so far, of systems and judges."""
        self._watch, self._runner = runner.watch, replace(runner, watch=self._counting)
        _refuse_idle_sources(variants)
        self.cases = self._shared_cases()
        self.parts = holdout.divide(track, self.cases.frame, holdout_share, seed)
        settings = variants[INCUMBENT].settings
        self.primary, _ = Criteria.of(settings).chosen(track, settings, self.cases.frame)
        self.lower_is_better = self.primary.better == "lower"

    def _shared_cases(self) -> Table:
        """The cases of every variant. Raises unless all are measured in the same way."""
        first = self.variants[INCUMBENT]
        incumbent = first.settings.systems[IT]
        cases = Evaluation(self.track, first.settings, self._runner).cases(IT)

        def measure(variant: Variant) -> dict[str, Any]:
            settings, system = variant.settings, variant.settings.systems[IT]
            judge = settings.judge_of(system)
            claims = self.track.data.claims and self.track.data.claims(system, settings)
            groups = set(cases.frame[self.track.data.group])
            return {
                "the cases": (settings.datasets, groups if claims is None else groups & {*claims}),
                "the judge": (settings.judging(incumbent), judge and judge.fingerprint()),
                "the reviews": system.reviews_file(),
                "the scoring": (settings.scoring(), Criteria.of(settings)),
            }

        wanted = measure(first)
        for variant in self.variants:
            for part, value in measure(variant).items():
                if value != wanted[part]:
                    raise BadInput(
                        f"--vary: {variant.name} changes {part}, so its score cannot be compared "
                        f"with that of {first.name}; vary only what the system does"
                    )
        if all(variant.predicting() == first.predicting() for variant in self.variants):
            log.warning("the variants differ in nothing that can change an answer")
        if not (claimed := steps.claimed(self.track, incumbent, cases, first.settings)):
            raise steps.unclaimed(self.track, incumbent.kind)
        return claimed

    @contextmanager
    def _counting(self, progress: Progress) -> Iterator[None]:
        try:
            with self._watch(progress):
                yield
        finally:
            self.calls += progress.calls

    def evaluation(self, number: int, clusters: Sequence[str]) -> Evaluation:
        """One variant on the cases of these clusters."""
        variant = self.variants[number]
        kept = self.cases.frame.filter(among(clusters, "cluster"))
        cases = steps.narrowed(self.track, self.cases, kept, variant.settings)
        runner = replace(self._runner, title=f"{variant.name} on {len(cases.frame)} cases")
        return Evaluation(self.track, variant.settings, runner, done={("cases", IT): cases})

    def run(self) -> Outcome:
        # Cases that cannot be scored, and a judge that cannot be reached, are found before paying.
        whole = self.evaluation(INCUMBENT, self.cases.frame["cluster"].to_list())
        whole.scorer(IT)
        self._runner = replace(
            self._runner, forbid=preflight.for_run(whole, self._runner.journal).forbid
        )
        rounds = racing.race(
            len(self.variants), len(self.parts.rounds), self._round, self.lower_is_better
        )
        ranking = racing.best_first(rounds[-1], self.lower_is_better)
        if not ranking:
            causes = [
                f"{self.variants[n].name} ({it.ruled_out or f'no {self.primary.name}'})"
                for n, it in rounds[-1].items()
            ]
            raise BadInput(
                f"no variant is left that can win: {', '.join(causes)}; loosen the limit or the "
                "guards, or try other variants"
            )
        return self._on_holdout(rounds, ranking[0])

    def _scored(self, numbers: Sequence[int], clusters: Sequence[str]) -> dict[int, Evaluation]:
        """The variants on these clusters. They share a scorer, so the controls are graded once."""
        evaluations = {number: self.evaluation(number, clusters) for number in numbers}
        scorer = evaluations[INCUMBENT].scorer(IT)
        _submit_batches(list(evaluations.values()))
        for number, evaluation in evaluations.items():
            evaluation.done["scorer", IT] = scorer
            if evaluation.score(IT, IT).values["cost_usd"] is None:
                self._refuse_unknown_cost(self.variants[number])
        return evaluations

    def _refuse_unknown_cost(self, variant: Variant) -> None:
        """Raise if a limit would have to be kept without knowing what this variant costs."""
        limits = {"--budget": self._runner.spending.cap, "--max-cost-per-case": self._max_cost}
        for option, limit in limits.items():
            if limit is not None:
                raise BadInput(
                    f"{option} cannot be kept, since the cost of {variant.name} is unknown; "
                    "give a model its `price`, or leave the limit out"
                )

    def _against_incumbent(
        self, evaluations: Mapping[int, Evaluation], numbers: Sequence[int]
    ) -> dict[int, Comparison]:
        sides = {
            self.variants[number].name: _side(evaluation)
            for number, evaluation in evaluations.items()
        }
        pairs = [(self.variants[INCUMBENT].name, self.variants[n].name) for n in numbers]
        return dict(zip(numbers, compare_systems(self.track, "holdout", sides, pairs), strict=True))

    def _round(self, last_round: int, field: Sequence[int]) -> Round:
        evaluations = self._scored(field, self.parts.up_to(last_round))
        compared = self._against_incumbent(evaluations, [n for n in field if n != INCUMBENT])
        standings = {}
        for number, evaluation in evaluations.items():
            values = evaluation.score(IT, IT).values
            cost = None if values["cost_usd"] is None else values["cost_usd"] / values["cases"]
            cause = None
            if cost is not None and self._max_cost is not None and cost > self._max_cost:
                cause = f"costs more than ${self._max_cost:g} a case"
            elif number in compared and (guards := compared[number].worse_guards):
                cause = guards[0].describe(self.variants[number].settings.datasets[IT].private)
            standings[number] = Standing(values[self.primary.name], cost, cause)
        return standings

    def _on_holdout(self, rounds: Sequence[Round], winner: int) -> Outcome:
        evaluations = self._scored(sorted({INCUMBENT, winner}), self.parts.holdout)
        comparison = self._against_incumbent(evaluations, [winner])[winner]
        named = {self.variants[number].name: it for number, it in evaluations.items()}
        scores = {name: it.score(IT, IT) for name, it in named.items()}
        frames = {name: it.predictions(IT, IT).frame for name, it in named.items()}
        own = evaluations[winner]
        boards = Boards(self.track, own.settings, "holdout", own.cases(IT).frame, frames, scores)
        board = boards.completed(own.scorer(IT).scoreboard("On the holdout", scores))
        # The track's further tables point to stored results, and a sweep stores none.
        board = replace(board, comparisons=())
        tested = [self.parts.holdout, *(self.variants[n].predicting() for n in evaluations)]
        uses = holdout.count_use(self.track.name, self._dataset_digests(), tested)
        return Outcome(rounds, winner, comparison, board, uses)

    def _dataset_digests(self) -> dict[str, str]:
        """An edited dataset is known by its place, and a moved one by its content."""
        dataset = self.variants[INCUMBENT].settings.datasets[IT]
        path = os.path.relpath(dataset.path, places.workspace() or places.repository())
        inputs = self.cases.frame.select(self.track.data.inputs)
        return {
            "place": digest([path, dataset.split, sorted(dataset.only)]),
            "content": digest_bytes(inputs.write_ndjson().encode()),
        }


def _refuse_idle_sources(variants: Sequence[Variant]) -> None:
    """Raise if two variants would pay to run one program, which only `setup` runs from a copy."""
    seen: dict[str, Variant] = {}
    for variant in variants:
        system = variant.settings.systems[IT]
        if "source" not in variant.choice or not isinstance(system, Sourced) or system.setup:
            continue
        other_choices = digest({k: v for k, v in variant.choice.items() if k != "source"})
        if (twin := seen.setdefault(other_choices, variant)) is not variant:
            raise BadInput(
                f"--vary: {twin.name} and {variant.name} run the same program, since without "
                "`setup`, `source` only says which files count; vary `command` instead"
            )


def _submit_batches(evaluations: Sequence[Evaluation]) -> None:
    """Submit every variant's batch before any is waited for, since each may take a day."""
    for evaluation in evaluations:
        system = evaluation.settings.systems[IT]
        if not (isinstance(system, Batchable) and system.batch):
            continue
        not_waiting = with_system(evaluation.settings, batch_wait=False)
        try:
            replace(evaluation, settings=not_waiting).predictions(IT, IT)
        except BatchUnderWay:
            continue
        except Incomplete:
            # Collecting the earlier batches may free enough budget. Scoring raises it if not.
            return


def _side(evaluation: Evaluation) -> Side[Any]:
    score = evaluation.score(IT, IT)
    frames = evaluation.cases(IT).frame, evaluation.predictions(IT, IT).frame, score.grades
    return Side(score.values, *frames, evaluation.settings)
