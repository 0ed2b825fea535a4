"""`kind: findings`."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import field_validator, model_validator

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.provenance import Provenance
from secgauge.core.status import Status
from secgauge.execute.executor import CODE
from secgauge.execute.trees import scratch_folder
from secgauge.findings.audits import read_audits, scanner_report
from secgauge.findings.finding import Report
from secgauge.findings.stored_runs import CASE, matching_files, stored_runs
from secgauge.findings.vigilo import audited_folder, vigilo_folders, vigilo_report
from secgauge.runner.work import Work
from secgauge.systems.from_file import Entry, FromFile
from secgauge.systems.projects import Project

if TYPE_CHECKING:
    from secgauge.systems.task import Task

_CHECKOUTS_AT_ONCE = 4

log = logging.getLogger(__name__)


class Findings(FromFile):
    """Finished audits or scans, as JSON, SARIF or Vigilo's folders, for each contest or case."""

    fetch: bool = False
    """Whether to fetch remote code, to see if the findings name files outside it."""

    pattern: str | None = None
    """Where a case's reports lie in `path`, with {case} for its name. `path` may end in this."""

    tracks = ("scanner", "contest")

    @model_validator(mode="before")
    @classmethod
    def _split_the_path(cls, data: Any) -> Any:
        if not isinstance(data, dict) or CASE not in str(data.get("path")):
            return data
        parts = Path(data["path"]).parts
        first = next(n for n, part in enumerate(parts) if CASE in part or "*" in part)
        return data | {"path": Path(*parts[:first]), "pattern": "/".join(parts[first:])}

    @field_validator("pattern")
    @classmethod
    def _names_the_case(cls, pattern: str | None) -> str | None:
        if pattern is not None and (CASE not in pattern or Path(pattern).is_absolute()):
            raise ValueError(f"should be a path within `path` that has {CASE}; correct it")
        return pattern

    @cached_property
    def _content(self) -> str:
        """The digest of the files that are read, since other systems' may lie beside them."""
        if not self.pattern:
            return digest_path(self.path)
        files = matching_files(self.path, self.pattern)
        return digest({it.relative_to(self.path).as_posix(): digest_path(it) for it in files})

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        if keys or not self.pattern:
            return super().fingerprint(*keys)
        others = type(self).model_fields.keys() - {"path"}
        return super().fingerprint(*others) | {"path": self._content}

    def provenance(self) -> Provenance:
        return self.marked(Provenance(f"{self.kind}@{short(self._content)}"))

    def check(self) -> str:
        if self.pattern:
            if not (files := matching_files(self.path, self.pattern)):
                raise BadInput(f"no file is at {self.path / self.pattern}; check the path")
            return f"{self.path / self.pattern} has {len(files)} files"
        return f"{self.path} has {len(self._audits())} audits"

    def _audits(self) -> dict[str, Report]:
        """A folder with Vigilo's findings holds a project's code too, whose JSON is no audit."""
        folders = vigilo_folders(self.path).items()
        return {name: vigilo_report(folder) for name, folder in folders} or read_audits(self.path)

    def read(self, task: "Task") -> Iterator[Entry]:
        projects = task.projects()
        runs = self._runs(projects)
        if "repeat" not in dict(task.predictions.columns) and max(map(len, runs.values())) > 1:
            raise BadInput(f"{self.path}: the {task.track} track takes one run; name just one")

        async def entries(name: str) -> list[Entry]:
            project, checkout = projects[name], None
            if any(it.findings for it in runs[name]) and project.can_write(fetching=self.fetch):
                with scratch_folder() as scratch:
                    checkout = await asyncio.to_thread(project.write, scratch / CODE)
            found: list[Entry] = []
            for repeat, report in enumerate(runs[name]):
                blank = task.row(name, Report(cost_usd=report.cost_usd)) | {"repeat": repeat}
                if report.status is Status.UNRECORDED:
                    found.append((blank, None))
                else:
                    given = task.row(name, project.keep(report, checkout))
                    found.append((blank, given | {"repeat": repeat}))
            return found

        work = Work(task.runner, {})
        for each in work.each(list(projects), entries, _CHECKOUTS_AT_ONCE, named=True):
            yield from each

    def _runs(self, projects: Mapping[str, Project]) -> dict[str, list[Report]]:
        if self.pattern:
            return stored_runs(self.path, self.pattern, projects)
        if len(projects) == 1 and self.path.suffix.lower() in (".json", ".sarif"):
            # A scanner's report on the only project may have any name.
            report = scanner_report(read_text(self.path), str(self.path))
            if report and self.path.stem not in projects:
                log.warning("taking %s for the report on %s", self.path, min(projects))
                return {min(projects): [report]}
        audits = self._audits()
        # A project's own folder may have any name.
        if len(projects) == 1 and audits.keys() != projects.keys() and audited_folder(self.path):
            log.warning("taking the findings in %r for those of %s", min(audits), min(projects))
            audits = {min(projects): audits[min(audits)]}
        return {name: [audits.get(name) or Report()] for name in projects}


SYSTEM = Findings
