"""`kind: findings`."""

import asyncio
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from secgauge.execute.executor import CODE
from secgauge.execute.trees import scratch_folder
from secgauge.findings.audits import read_audits
from secgauge.findings.finding import Report
from secgauge.findings.vigilo import audited_folder, vigilo_folders, vigilo_report
from secgauge.runner.work import Work
from secgauge.systems.from_file import Entry, FromFile

if TYPE_CHECKING:
    from secgauge.systems.task import Task

_CHECKOUTS_AT_ONCE = 4

log = logging.getLogger(__name__)


class Findings(FromFile):
    """Finished audits, as JSON, SARIF or Vigilo's folders: one for each contest or case."""

    fetch: bool = False
    """Whether to fetch remote code, to see if the findings name files outside it."""

    tracks = ("scanner", "contest")

    def check(self) -> str:
        return f"{self.path} has {len(self._audits())} audits"

    def _audits(self) -> dict[str, Report | None]:
        """A folder with Vigilo's findings holds a project's code too, whose JSON is no audit."""
        folders = vigilo_folders(self.path).items()
        return {name: vigilo_report(folder) for name, folder in folders} or read_audits(self.path)

    def read(self, task: "Task") -> Iterator[Entry]:
        audits, projects = self._audits(), task.projects()
        # A project's own folder may have any name.
        if len(projects) == 1 and audits.keys() != projects.keys() and audited_folder(self.path):
            log.warning("taking the findings in %r for those of %s", min(audits), min(projects))
            audits = {min(projects): audits[min(audits)]}

        async def entry(name: str) -> Entry:
            project, report, checkout = projects[name], audits.get(name), None
            if report and report.findings and project.can_write(fetching=self.fetch):
                with scratch_folder() as scratch:
                    checkout = await asyncio.to_thread(project.write, scratch / CODE)
            given = task.row(name, project.keep(report, checkout)) if report else None
            return task.row(name, Report()), given

        yield from Work(task.runner, {}).each(list(projects), entry, _CHECKOUTS_AT_ONCE, named=True)


SYSTEM = Findings
