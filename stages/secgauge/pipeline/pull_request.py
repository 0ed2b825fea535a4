"""`secgauge pr`: evaluate the working tree and its base in memory, and hand both to `compare`."""

import logging
import os
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from secgauge import tracks
from secgauge.compare.aligning import Side
from secgauge.compare.assessment import Sides, assess
from secgauge.compare.gates import Notice
from secgauge.compare.verdict import Comparison
from secgauge.core.digest import digest_path, short
from secgauge.core.errors import BadInput, GateFailed, SecgaugeError, ToolFailed
from secgauge.core.status import Status
from secgauge.pipeline import places, steps
from secgauge.pipeline.base_tree import base_commit, check_out
from secgauge.pipeline.checkouts import Checkout, Params, open_params
from secgauge.pipeline.earlier_answers import runner_here
from secgauge.pipeline.evaluation import Evaluation
from secgauge.pipeline.jobs import Job, Jobs, laid_out, layout
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.paying import Terms
from secgauge.runner.progress import Watch
from secgauge.runner.work import Runner
from secgauge.tracks.settings import TrackSettings

Name = tuple[str, str, str]
"""A result's track, dataset and system."""

_ABSOLUTE_GATES = "so the head is held to its absolute gates alone"

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    base: str = "the base"
    comparisons: list[Comparison] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    failures: list[SecgaugeError] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        self.notices.append(Notice(sentence, failed=False))

    def fail(self, error: SecgaugeError, sentence: str) -> None:
        self.failures.append(error)
        self.notices.append(Notice(sentence))

    @property
    def failure(self) -> SecgaugeError | None:
        """What the command ends with. A missed gate stays missed, whatever else is unfinished."""
        return min(self.failures, key=lambda error: error.exit_code, default=None)


def pull_request(revision: str | None, pay_for_base: bool, watch: Watch) -> Outcome:
    """A failure is part of the outcome, so that there is always a comment to print."""
    outcome = Outcome()
    try:
        head = Checkout(*places.repository_and_workspace())
        with head.entered(), TemporaryDirectory(prefix="secgauge-base-") as scratch:
            comparer = _Comparer(head, outcome, _runner(head, watch), pay_for_base)
            comparer.open_base(revision, Path(scratch).resolve() / head.top.name)
            comparer.compare()
    except SecgaugeError as error:
        outcome.fail(error, f"There is no verdict: {error}")
    outcome.notices = list(dict.fromkeys(outcome.notices))
    return outcome


def _runner(head: Checkout, watch: Watch) -> Runner:
    """A runner that uses the real workspace's journal and stores, from either side's folder."""
    runner = runner_here(watch=watch)
    assert runner.find
    find = runner.find

    def find_from_head(journal: Any) -> None:
        with chdir(head.workspace):
            find(journal)

    return replace(runner, journal=runner.journal.resolve(), find=find_from_head)


class _Comparer:
    def __init__(self, head: Checkout, outcome: Outcome, runner: Runner, pay: bool) -> None:
        self._head, self._outcome, self._runner, self._pay_for_base = head, outcome, runner, pay
        self._head_params, self._base_params = open_params(head), Params()
        self._base: Checkout | None = None
        self._left_out: set[Name] = set()
        """The results on private datasets that are absent."""
        self._unreadable: set[Name] = set()
        """Results for which the head's cases stand in for the base's own."""
        for problem in self._head_params.problems:
            raise problem

    def open_base(self, revision: str | None, top: Path) -> None:
        workspace = None
        if commit := base_commit(revision):
            self._outcome.base = f"{revision} ({short(commit)})" if revision else short(commit)
            check_out(self._head.top, commit, top)
            same_place = top / self._head.workspace.relative_to(self._head.top)
            workspace = places.workspace_in(top, same_place, self._head.top)
        if workspace is None:
            self._outcome.note(f"The base has no workspace, {_ABSOLUTE_GATES}.")
            return
        self._base = Checkout(top, workspace, self._head)
        self._base_params = open_params(self._base)
        for problem in self._base_params.problems:
            self._outcome.note(f"The base's settings cannot be read, {_ABSOLUTE_GATES}: {problem}")

    def compare(self) -> None:
        head = dict(self._jobs(self._head, self._head_params))
        self._check_gates({*head, *self._left_out})
        base = dict(self._jobs(self._base, self._base_params)) if self._base else {}
        # A dataset that is public on the base counts as removed, or hiding it would pass its gates.
        self._left_out -= {name for name, job in base.items() if not job.private}
        for track, dataset, _ in sorted(self._left_out):
            self._outcome.note(f"The private dataset {track}/{dataset} is absent, and left out.")
        base = {name: job for name, job in base.items() if name not in self._left_out}
        if not (head or base or self._left_out):
            raise BadInput(f"{PARAMS} has no system to score; add one with `secgauge add`")
        again = {}
        for name, job in head.items():
            if moved := self._base_on(job, base.get(name)):
                if name in self._unreadable:
                    base[name] = replace(moved, may_pay=True)
                else:
                    again[name] = moved
        jobs = Jobs(self._runner, Terms(self._base_params.tracks))
        jobs.run_free_tools(head.values(), [*base.values(), *again.values()])
        results = []
        for name in sorted(head | base):
            try:
                results.append(
                    self._sides(name, jobs, *(it.get(name) for it in (head, base, again)))
                )
            except SecgaugeError as error:
                self._report(name, error, (head.get(name) or base[name]).private)
        found = assess(results, self._base_params.tracks, self._head_params.tracks)
        self._outcome.comparisons = found.comparisons
        self._outcome.notices += found.notices
        if found.failed:
            self._outcome.failures.append(GateFailed("a gate was missed"))

    def _jobs(self, checkout: Checkout, params: Params) -> Iterator[tuple[Name, Job]]:
        for track, settings in params.tracks.items():
            if not settings.systems:
                continue
            with checkout.entered():
                evaluation = self._readable(checkout, track, settings)
                taken = {
                    system: evaluation.claimed(system) for system in evaluation.settings.systems
                }
            for system, datasets in taken.items():
                whole = evaluation.settings.datasets.keys() == settings.datasets.keys()
                if whole and not datasets and checkout is self._head:
                    raise steps.unclaimed(evaluation.track, f"{PARAMS}: {track}.systems.{system}")
                for name, cases in datasets.items():
                    private = settings.datasets[name].private
                    job = Job(checkout, track, settings, system, name, cases, private)
                    yield (track, name, system), job

    def _readable(self, checkout: Checkout, track: str, settings: TrackSettings) -> Evaluation:
        """An evaluation without absent private datasets, and without the base's broken ones."""
        evaluation, datasets = Evaluation(tracks.load(track), settings, self._runner), {}
        for name, dataset in settings.datasets.items():
            try:
                if dataset.path.exists() or not dataset.has_private_rows():
                    evaluation.cases(name)
                    datasets[name] = dataset
                    continue
                problem = "it is private, and absent"
            except BadInput as error:
                if checkout is self._head:
                    raise
                problem = "it is private, and has a fault" if dataset.private else str(error)
            names = {
                (track, name, system)
                for system, kind in settings.systems.items()
                if name in settings.datasets_of(kind)
            }
            if checkout is self._head:
                self._left_out |= names
            elif names - self._left_out:
                self._unreadable |= names
                self._outcome.note(
                    f"The base's version of {track}/{name} cannot be read ({problem}), so cases "
                    "that the head removed or relabelled are not seen."
                )
        systems = {
            name: system.model_copy(update={"datasets": kept})
            for name, system in settings.systems.items()
            if (kept := [it for it in settings.datasets_of(system) if it in datasets])
        }
        readable = settings.model_copy(update={"datasets": datasets, "systems": systems})
        evaluation = replace(evaluation, settings=readable)
        if checkout is self._head:
            evaluation.check_together()
        return evaluation

    def _base_on(self, head: Job, own: Job | None) -> Job | None:
        """The base's tool on the head's cases, unless that is its own job or cannot be done."""
        settings = self._base_params.tracks.get(head.track)
        if self._base is None or settings is None or head.system not in settings.systems:
            return None
        job = replace(
            head,
            checkout=self._base,
            settings=laid_out(settings, layout(head.settings)),
            may_pay=self._pay_for_base,
        )
        if own and own.keys == job.keys:
            return None
        if job.keys["predictions"] in [it.keys["predictions"] for it in (head, own) if it]:
            return job
        track = tracks.load(head.track)
        with self._base.entered():
            taken = steps.claimed(track, job.kind, head.cases, job.settings)
            same_code = all(
                it.exists() and digest_path(it) == digest_path(self._head.workspace / it)
                for it in track.data.folders(head.cases.frame)
            )
        takes_all = taken is not None and len(taken.frame) == len(head.cases.frame)
        # A recording answers the cases as they were when it was made.
        return job if takes_all and same_code and not job.kind.is_recording else None

    def _sides(
        self, name: Name, jobs: Jobs, head: Job | None, base: Job | None, again: Job | None
    ) -> Sides:
        private = any(job.private for job in (head, base) if job)
        sides = Sides(*name, private, head=jobs.result(head) if head else None, base=None)
        try:
            sides = replace(sides, base=jobs.result(base) if base else None)
        except ToolFailed as error:
            said = self._shareable(error, private)
            return replace(sides, note=f"The base's tool crashed, {_ABSOLUTE_GATES}: {said}")
        except SecgaugeError as error:
            raise type(error)(f"on the base: {error}") from None
        rerun = self._rerun(name, jobs, again) if again else None
        if base is None:
            return replace(sides, base=rerun)
        return replace(sides, base_on_head_cases=rerun)

    def _rerun(self, name: Name, jobs: Jobs, job: Job) -> Side[Any] | None:
        """Without this result, `compare` sets the added and edited cases aside."""
        try:
            side = jobs.result(job)
        except SecgaugeError as error:
            said = self._shareable(error, job.private)
            self._outcome.note(f"{'/'.join(name)}: the base did not answer the new cases: {said}")
            return None
        return None if side.metrics.get(Status.UNRECORDED) else side

    def _report(self, name: Name, error: SecgaugeError, private: bool) -> None:
        shown, said = "/".join(name), self._shareable(error, private)
        if isinstance(error, ToolFailed):
            self._outcome.fail(GateFailed(f"{shown} crashed"), f"{shown} crashed: {said}")
        else:
            self._outcome.fail(type(error)(f"{shown}: {error}"), f"{shown} has no result: {said}")

    def _shareable(self, error: SecgaugeError, private: bool) -> str:
        """An error for the comment. A tool may quote a private case, so that goes to the log."""
        if private:
            log.warning("%s", error)
            return "the dataset is private, so the cause is in the log alone."
        return str(error).replace(f"{self._base.top}{os.sep}", "") if self._base else str(error)

    def _check_gates(self, names: set[Name]) -> None:
        """A gate on a result that does not exist could never fail."""
        for track, settings in self._head_params.tracks.items():
            for number, gate in enumerate(settings.gates):
                datasets = [gate.dataset] if gate.dataset else settings.datasets
                held = product([track], datasets, filter(gate.holds, settings.systems))
                if names.isdisjoint(held):
                    raise BadInput(
                        f"{PARAMS}: {track}.gates.{number}: {gate.system} is not scored there; "
                        "correct its `dataset`"
                    )
