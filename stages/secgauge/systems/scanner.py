"""What every scanner shares: it takes many fixtures at once, and must prove that it read them."""

import asyncio
import math
import re
import shlex
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, ToolFailed
from secgauge.core.provenance import Provenance
from secgauge.core.settings import Texts
from secgauge.core.status import Status
from secgauge.execute import trees
from secgauge.execute.executor import CODE, Executor, Job, Outcome, Tool
from secgauge.findings.audits import whole_report
from secgauge.findings.complaints import complaint
from secgauge.findings.finding import Report, Scan
from secgauge.findings.reports import PARSERS, locate
from secgauge.findings.sarif import FailedScan
from secgauge.providers.messages import Json
from secgauge.runner.journal import Export, encode
from secgauge.runner.work import Work
from secgauge.systems.program import Program, check_ending
from secgauge.systems.projects import ANY_FAMILY, Fixture, Project
from secgauge.systems.recipe import Recipe

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task


class NothingRead(ToolFailed):
    """The scanner works, but none of the files is one that it reads."""


class Scanner(Program):
    claims: Texts = []
    """The families that it is scored on; all that it knows if empty."""
    version: str | None = None
    """The version that must be installed, as `secgauge doctor` shows it. A `source` needs none."""
    shard_size: PositiveInt = 5000
    """The most cases that one process scans."""

    operational = {"shard_size"}
    pins = ("version",)

    @abstractmethod
    def recipe(self) -> Recipe: ...

    @abstractmethod
    def tool(self) -> Tool: ...

    def job(self, scratch: Path, family: str = ANY_FAMILY) -> Job:
        recipe = self.recipe()
        return Job(
            self.tool(),
            shlex.split(recipe.commands.get(family) or recipe.commands[ANY_FAMILY]),
            scratch,
            self.timeout,
            variables=recipe.environment,
            prints_report=True,
            fatal_line=recipe.fails,
        )

    def deterministic_by_default(self) -> bool:
        return True

    def check(self) -> str:
        if self.setup:
            return "its source is there, and `setup` runs before the first case"
        # An unpinned tool is shown with the version to pin, which means the same on any machine.
        tool = replace(self.tool(), known_by_hash=False)
        return f"version {asyncio.run(tool.version(self.found().here))} is installed"

    def installed_version(self) -> str:
        return asyncio.run(self.tool().version(asyncio.run(self.found().site())))

    def identity(self, version: str | None = None) -> Json:
        """The kind, with its version and the digest of how it is set up."""
        setup = self.fingerprint("config", "database", "command", "files", "source")
        name = f"{self.kind}@{version or self.installed_version()}"
        return {"kind": self.kind, "version": f"{name}+{short(digest(setup))}" if setup else name}

    def identity_on(self, task: "Task") -> Json:
        """Its export lists the families, which a replay then claims."""
        return self.identity() | ({"families": task.families()} if task.families() else {})

    def job_on(self, project: Project, scratch: Path) -> Job:
        return self.job(scratch, getattr(project, "family", ANY_FAMILY))

    @classmethod
    def describe(cls, identity: Json) -> Provenance:
        return Provenance(identity["version"])

    def read(self, job: Job, outcome: Outcome) -> Report:
        scan = self._parse(job, outcome)
        if scan.failure:
            raise ToolFailed(scan.failure)
        return whole_report(scan)

    def answer(self, task: "Task") -> "Output":
        if not (fixtures := task.fixtures()):
            return super().answer(task)
        by_family = defaultdict(list)
        for fixture in sorted(set(fixtures.values()), key=lambda fixture: fixture.key):
            by_family[fixture.family].append(fixture)
        batches = [
            family[start::count]
            for family in by_family.values()
            for count in [math.ceil(len(family) / self.shard_size)]
            for start in range(count)
        ]
        work = Work(task.runner, {})
        executor = cache(lambda: self.executor(work))
        at_once = len(batches) if self.scheduler else 1
        scanned = work.each(batches, lambda it: self.scan(it, executor(), True), at_once)
        if len(versions := sorted({str(version) for _, version in scanned})) > 1:
            raise BadInput(f"the workers have {' and '.join(versions)}; install one of them on all")
        reports = {fixture: report for batch, _ in scanned for fixture, report in batch.items()}
        identity = self.identity(versions[0]) | {"families": sorted(by_family)}
        lines = {it.key: encode(it.key, None, report.row()) for it, report in reports.items()}
        rows = [task.row(name, reports[fixture]) for name, fixture in fixtures.items()]
        return task.output(rows, self.describe(identity), bytes(Export(identity, lines)))

    async def scan(
        self, batch: Collection[Fixture], executor: Executor, asks_version: bool = False
    ) -> tuple[dict[Fixture, Report], str | None]:
        """Scan fixtures of one family in one process. Returns the tool's version too, if asked."""
        recipe, family = self.recipe(), next(iter(batch)).family
        canary = recipe.canaries.get(family) or recipe.canaries.get(ANY_FAMILY)
        canaries = {each.path: Fixture(family, each.path, canary) for each in batch if canary}
        # Neither a path nor the order of the paths follows the ids, which often tell the label.
        ordered = sorted({*batch, *canaries.values()}, key=lambda fixture: fixture.key)
        places = {f"case-{number}/{each.path}": each for number, each in enumerate(ordered)}
        scan, version = await self.scan_files(places, family, executor, asks_version)
        found = defaultdict(list)
        for finding in scan.at_each_place():
            if (place := locate(finding.path or "", places)) is None:
                raise ToolFailed(
                    f"{self.tool().program} gave a report of an unknown shape (a finding of "
                    f"{finding.rule!r} is in {finding.path or 'no file'!r}, which is no case)"
                )
            found[places[place]].append(finding)
        skipped = _among(scan.unread, places)
        if scan.read is not None:
            skipped |= set(ordered) - _among(scan.read, places)
        if scan.failure and (not skipped or skipped >= set(batch)):
            raise ToolFailed(scan.failure)
        skipped |= {each for each in batch if canary and not found[canaries[each.path]]}
        reports = {
            each: each.keep(Report(Status.SKIPPED if each in skipped else Status.OK, found[each]))
            for each in batch
        }
        if all(report.status is Status.SKIPPED for report in reports.values()):
            names = ", ".join(sorted({each.path for each in batch})[:3])
            problem = f"{self.tool().program} read none of the {family} cases"
            raise NothingRead(f"{problem}; check that it takes {names}")
        return reports, version

    async def scan_files(
        self, places: Mapping[str, Fixture], family: str, executor: Executor, asks_version: bool
    ) -> tuple[Scan, str | None]:
        with trees.scratch_folder() as scratch:
            trees.Texts({place: each.text for place, each in places.items()}).write(scratch / CODE)
            job = replace(self.job(scratch, family), asks_version=asks_version, title=family)
            outcome = await executor.run(job)
            return self._parse(job, outcome), outcome.version

    def _parse(self, job: Job, outcome: Outcome) -> Scan:
        recipe, name = self.recipe(), job.tool.program
        if outcome.exit_code is not None and outcome.exit_code == recipe.no_input_code:
            raise NothingRead(f"{name} exited with {outcome.exit_code}: it read none of the files")
        check_ending(job, outcome, recipe.exit_codes, recipe.exit_hint)
        report = job.report() if any("{output}" in it for it in job.arguments) else outcome.output
        if report is None:
            raise ToolFailed(f"{name} wrote no report. {complaint(outcome.output, outcome.log)}")
        try:
            scan = PARSERS[recipe.report](report, outcome.output)
        except FailedScan as error:
            raise ToolFailed(str(error)) from None
        except (BadInput, LookupError, TypeError, ValueError, AttributeError) as error:
            cause = error if isinstance(error, BadInput) else type(error).__name__
            said = complaint(outcome.output, outcome.log)
            message = f"{name} gave a report of an unknown shape ({cause}). {said}"
            raise ToolFailed(message.strip()) from None
        if recipe.skips:
            scan.unread += re.findall(recipe.skips, outcome.log)
        if recipe.reads:
            scan.read = re.findall(recipe.reads, outcome.log)
        return scan


def _among(paths: Iterable[str], places: Mapping[str, Fixture]) -> set[Fixture]:
    return {places[place] for path in paths if (place := locate(path, places))}
