"""Scoring both sides of a pull request, and doing only once what is the same on both."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from secgauge import tracks
from secgauge.compare.aligning import Side
from secgauge.core.digest import digest, digest_bytes
from secgauge.core.errors import Incomplete, SecgaugeError
from secgauge.core.settings import Kind
from secgauge.core.tables import Output, Table
from secgauge.pipeline import lock, preflight
from secgauge.pipeline.base_process import in_background
from secgauge.pipeline.checkouts import Checkout
from secgauge.pipeline.earlier_answers import may_pay_again
from secgauge.pipeline.evaluation import Evaluation
from secgauge.pipeline.params import load_params
from secgauge.pipeline.paying import Terms
from secgauge.runner.work import Runner
from secgauge.systems.system import System
from secgauge.tracks.settings import TrackSettings

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """One side's system on some cases."""

    checkout: Checkout
    track: str
    settings: TrackSettings
    system: str
    dataset: str
    cases: Table
    private: bool
    may_pay: bool = True

    @property
    def kind(self) -> System:
        return self.settings.systems[self.system]

    @cached_property
    def keys(self) -> dict[str, str]:
        """For each step, a digest of all that its result depends on."""
        settings, frame = self.settings, self.cases.frame
        inputs = frame.select(tracks.load(self.track).data.inputs)
        asked, known = (digest_bytes(it.write_ndjson().encode()) for it in (inputs, frame))
        with self.checkout.entered():
            predictions = digest([self.track, asked, settings.predicting(self.kind)])
            verdicts = digest([predictions, known, settings.judging(self.kind)])
            scorer = digest([self.track, known, self.cases.about, settings.scoring()])
        score = digest([verdicts, scorer, settings.is_tuned(self.kind, self.dataset)])
        return {"predictions": predictions, "verdicts": verdicts, "scorer": scorer, "score": score}


def layout(settings: TrackSettings | None) -> dict[str, Any]:
    """The families, which say in which file and folder a tool finds each case."""
    return dict(getattr(settings, "families", {}))


def laid_out(settings: TrackSettings, families: Mapping[str, Any]) -> TrackSettings:
    """These settings, with the files of cases placed as in another side's `layout`."""
    if not families:
        return settings
    merged = layout(settings)
    for name, family in families.items():
        place = {"filename": family.filename, "folder": family.folder}
        merged[name] = merged.get(name, family).model_copy(update=place)
    return settings.model_copy(update={"families": merged})


class Jobs:
    def __init__(self, runner: Runner, terms: Terms) -> None:
        self._runner, self._terms = runner, terms
        self._done: dict[str, Any] = {}
        """Each step's result or failure, by its key."""

    def run_free_tools(self, head: Iterable[Job], base: Iterable[Job]) -> None:
        """Run the two sides at the same time. Paid work comes later, one job after another."""
        ours = {job.keys["predictions"]: job for job in head if not job.kind.paid}
        theirs = {
            key: partial(
                _predict_apart,
                *(job.checkout, job.track, job.system, job.cases),
                *(layout(job.settings), self._runner.journal),
            )
            for job in base
            if not job.kind.paid and (key := job.keys["predictions"]) not in ours
        }
        with in_background(theirs) as results:
            for key, job in ours.items():
                self._done[key] = _attempt(partial(self._answer, job, "predict"))
            self._done |= results()

    def result(self, job: Job) -> Side[Any]:
        """Raises `ToolFailed`, or whatever else stopped a step."""
        predictions = self._once(job, "predictions", partial(self._answer, job, "predict"))
        evaluation, verdicts = self._evaluation(job, job.settings, self._runner), None
        if evaluation.track.judging:
            verdicts = self._once(job, "verdicts", partial(self._answer, job, "judge")).frame
            evaluation = self._evaluation(job, job.settings, self._runner)
        with job.checkout.entered():
            scorer = self._once(job, "scorer", partial(evaluation.scorer, job.dataset))
            evaluation.done["scorer", job.dataset] = scorer
            score = self._once(job, "score", partial(evaluation.score, job.system, job.dataset))
        frames = job.cases.frame, predictions.frame, score.grades
        return Side(score.values, *frames, job.settings, lambda: verdicts)

    def _once(self, job: Job, step: str, work: Callable[[], T]) -> T:
        key = job.keys[step]
        if key not in self._done:
            self._done[key] = _attempt(work)
        found: T | SecgaugeError = self._done[key]
        if isinstance(found, SecgaugeError):
            if not job.may_pay:
                # Another job may be allowed to buy what this one lacks.
                del self._done[key]
            raise found
        return found

    def _evaluation(self, job: Job, settings: TrackSettings, runner: Runner) -> Evaluation:
        done: dict[tuple[str, ...], Any] = {("cases", job.dataset): job.cases}
        for step in ("predictions", "verdicts"):
            if job.keys[step] in self._done:
                done[step, job.system, job.dataset] = self._done[job.keys[step]]
        return Evaluation(tracks.load(job.track), settings, runner, done=done)

    def _answer(self, job: Job, verb: str) -> Output:
        kind = job.kind if verb == "predict" else job.settings.judge_of(job.kind)
        settings, runner = job.settings, self._runner
        if kind and kind.costs_money():
            settings, runner = self._terms.capped(settings), self._paying(job, verb, kind)
        evaluation = self._evaluation(job, settings, runner)
        step = evaluation.predictions if verb == "predict" else evaluation.verdicts
        with job.checkout.entered():
            return step(job.system, job.dataset)

    def _paying(self, job: Job, verb: str, kind: Kind) -> Runner:
        """A runner that has the locked answers, and that raises in place of a forbidden call."""
        is_base = job.checkout.copy_of is not None
        title = lock.stage_name(verb, job.track, job.system) + (" of the base" if is_base else "")
        lost = lock.lost_responses(verb, job.track, job.system, job.checkout.workspace / lock.LOCK)
        forbid = self._terms.refusal(kind)
        if job.private in lost and not may_pay_again():
            forbid = Incomplete(str(lost[job.private]))
        if not job.may_pay:
            forbid = Incomplete("that would cost money, which `--pay-for-base` allows")
        spending = self._terms.spending(title)
        runner = replace(self._runner, title=title, forbid=forbid, spending=spending)
        if is_base or self._terms.in_ci:
            return runner
        return preflight.for_stage(job.track, verb, job.system, runner)


def _attempt(work: Callable[[], T]) -> T | SecgaugeError:
    try:
        return work()
    except SecgaugeError as error:
        return error


def _predict_apart(
    checkout: Checkout,
    track: str,
    system: str,
    cases: Table,
    families: Mapping[str, Any],
    journal: Path,
) -> Output | SecgaugeError:
    """For a second process, which reads the settings itself because not all can be pickled."""
    with checkout.entered():
        settings = laid_out(load_params([track])[track], families)
        runner = Runner(journal, forbid=Incomplete("the base's free tools buy nothing"))
        evaluation = Evaluation(tracks.load(track), settings, runner, done={("cases", ""): cases})
        return _attempt(partial(evaluation.predictions, system, ""))
