"""A program that is run on code, one project at a time: what scanners and auditors share."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import PositiveFloat

from secgauge.core.digest import digest, short
from secgauge.core.errors import Incomplete, ToolFailed
from secgauge.core.files import replace_folder
from secgauge.core.provenance import Provenance, total_cost
from secgauge.core.status import Status
from secgauge.execute.cluster import executor_for
from secgauge.execute.executor import CODE, Executor, Job, Outcome
from secgauge.execute.source.settings import Sourced
from secgauge.execute.trees import scratch_folder
from secgauge.findings.complaints import complaint
from secgauge.findings.finding import Report
from secgauge.findings.sarif import errors_in
from secgauge.providers.messages import Json
from secgauge.providers.settings import Replay
from secgauge.runner.journal import Export
from secgauge.runner.work import Work
from secgauge.systems.projects import CODE_TRACKS, Project
from secgauge.systems.system import System

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task


class Program(System, Sourced):
    """To add a kind of program, say what `job` it runs and how to `read` the outcome."""

    scheduler: str | None = None
    """The address of a Dask scheduler, on whose workers it runs."""
    timeout: PositiveFloat = 600
    """The most seconds that one run may take."""

    operational = {"scheduler", "timeout", "executable"}
    tracks = CODE_TRACKS

    def extras(self) -> set[str]:
        return {"cluster"} if self.scheduler else set()

    @abstractmethod
    def job(self, scratch: Path) -> Job:
        """The command for the code that lies in this scratch folder."""

    @abstractmethod
    def read(self, job: Job, outcome: Outcome) -> Report:
        """What it found. Raise `ToolFailed` if it failed: silence is never an empty report."""

    def identity(self) -> Json:
        """All that can change its reports, apart from the code. It names them in the journal."""
        return self.fingerprint()

    def identity_on(self, task: "Task") -> Json:
        return self.identity()

    def job_on(self, project: Project, scratch: Path) -> Job:
        return self.job(scratch)

    def at_once(self) -> int:
        return 1

    @classmethod
    def describe(cls, identity: Json) -> Provenance:
        """The part of a signature that names a program of this identity."""
        settings = dict(identity)
        prompt, model = settings.pop("prompt", None), settings.get("model")
        name = f"{settings['kind']}:{model}" if model else settings["kind"]
        return Provenance(f"{name}@{short(digest(settings))}", prompt and short(prompt))

    def answer(self, task: "Task") -> "Output":
        projects, work = task.projects(), Work(task.runner, self.identity_on(task), self.paid)
        work.earlier = self.earlier_forms(work.identity) if self.paid else {}
        executor = cache(lambda: self.executor(work))

        async def report_on(name: str) -> Report:
            run = partial(self._run, name, projects[name], executor, work)
            return await work.once(projects[name].key, _stored, run) or Report()

        reports = work.each(list(projects), report_on, self.at_once(), named=True)
        cost = total_cost(report.cost_usd for report in reports) if self.paid else 0.0
        provenance = replace(self.describe(work.identity), cost_usd=cost)
        return task.output(list(map(task.row, projects, reports)), provenance, work.export())

    @classmethod
    def replay(cls, settings: Replay, recording: Export, task: "Task") -> "Output":
        projects, work = task.projects(), Work(task.runner, recording.identity, recording=recording)
        reports = [work.recall(project.key, _stored) or Report() for project in projects.values()]
        cost = total_cost(report.cost_usd for report in reports)
        provenance = replace(cls.describe(recording.identity), cost_usd=cost)
        return task.output(list(map(task.row, projects, reports)), provenance)

    def executor(self, work: Work) -> Executor:
        return work.closing.enter_context(executor_for(self.scheduler, self))

    async def _run(
        self, name: str, project: Project, executor: Callable[[], Executor], work: Work
    ) -> tuple[Json, None, Report]:
        if self.paid:
            work.runner.spending.check_cap()
        with scratch_folder() as scratch:
            checkout = await asyncio.to_thread(project.write, scratch / CODE)
            job = replace(self.job_on(project, scratch), title=name)
            try:
                report = project.keep(self.read(job, await executor().run(job)), checkout)
            except Incomplete as error:
                folder = work.runner.journal.with_name("failed") / short(
                    digest([work.system, name])
                )
                raise type(error)(f"{error}{self._keep_leftovers(job, folder)}") from None
        work.runner.spending.usd += max(report.cost_usd or 0, 0)
        if self.paid:
            work.progress.called(report.cost_usd)
        return report.row(), None, report

    def _keep_leftovers(self, job: Job, folder: Path) -> str:
        """A failed run may have been paid for, so what it wrote is kept for its user."""
        written = {it.relative_to(job.scratch).as_posix(): it.read_bytes() for it in job.written()}
        if not written or not self.paid:
            return ""
        replace_folder(folder, written | {".gitignore": b"*\n"})
        return f" (what it wrote is in {folder})"


def _stored(entry: Json) -> Report | None:
    """None for a run that read no file, which is no answer."""
    report = Report.from_row(entry["response"])
    return None if report.status is Status.UNRECORDED else report


def check_ending(job: Job, outcome: Outcome, exit_codes: Collection[int], hint: str = "") -> None:
    """Raise for a crash or a timeout, with the tool's own words."""
    name = Path(job.tool.program).name
    if outcome.exit_code is None:
        raise ToolFailed(f"{name} passed its `timeout` of {job.timeout:g} s")
    if outcome.exit_code not in exit_codes:
        # Semgrep names a broken rule only in its report.
        said = filter(None, [errors_in(job.report() or ""), complaint(outcome.output, outcome.log)])
        raise ToolFailed(f"{name} exited with {outcome.exit_code}{hint}. {' | '.join(said)}")
