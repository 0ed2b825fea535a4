"""`kind: sarif`."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from secgauge.core.errors import BadInput
from secgauge.core.provenance import Provenance
from secgauge.core.settings import Texts
from secgauge.core.status import Status
from secgauge.findings.case_paths import cases_of, hashed, hashed_files
from secgauge.findings.finding import Report, Scan
from secgauge.findings.project_paths import tails
from secgauge.findings.sarif import read_sarif
from secgauge.systems.from_file import Entry, FromFile
from secgauge.systems.recipe import PRESETS, read_recipe

if TYPE_CHECKING:
    from secgauge.systems.task import Task

log = logging.getLogger(__name__)


class Sarif(FromFile):
    """One SARIF report on all the cases, whose paths tell which case each finding is in."""

    claims: Texts = []
    """The families that it is scored on; if empty, those of its tool's preset, or else all."""

    tracks = ("scanner",)

    @cached_property
    def _scan(self) -> Scan:
        return read_sarif(self.path)

    def deterministic_by_default(self) -> bool:
        return True

    def check(self) -> str:
        return f"{self.path} has {len(self._scan.findings)} findings"

    def families(self) -> Collection[str] | None:
        if self.claims or not all(map(PRESETS.is_built_in, self._scan.tools)):
            return self.claims or None
        return {name for tool in self._scan.tools for name in read_recipe(PRESETS[tool]).commands}

    def provenance(self) -> Provenance:
        rules = sorted({each for rule in self._scan.rules for each in rule.bare()}, key=str)
        report = {"path": self.path.as_posix(), "rules": [each.row() for each in rules]}
        return replace(super().provenance(), report=report)

    def read(self, task: "Task") -> Iterator[Entry]:
        """A report names only what it found, so it answers every case."""
        scan, fixtures = self._scan, task.fixtures()
        if not fixtures:
            yield from self._on_projects(task)
            return
        files = hashed_files({case_id: fixture.path for case_id, fixture in fixtures.items()})
        findings = list(scan.at_each_place())
        paths = [*(finding.path or "" for finding in findings), *scan.unread]
        case_of = cases_of(paths, {**task.left_out, **files})
        found, strays = defaultdict(list), []
        for finding in findings:
            if case_id := case_of.get(finding.path or ""):
                found[case_id].append(finding)
            else:
                strays.append(finding.path or "no file")
        if strays and not found:
            raise BadInput(
                f"{self.path}: none of its findings is in a case (the first is in {strays[0]!r}); "
                "scan files named <case id>.txt or <case id>/<filename>"
            )
        if strays:
            message = "%s: left out %d findings that are in no case, the first in %r"
            log.warning(message, self.path, len(strays), strays[0])
        if unchosen := sum(len(found[case_id]) for case_id in found.keys() - fixtures.keys()):
            log.warning("%s: left out %d findings that are in no chosen case", self.path, unchosen)
        skipped = {case_of[path] for path in scan.unread if path in case_of}
        if scan.failure and (not skipped or skipped >= fixtures.keys()):
            raise BadInput(scan.failure)
        for name, fixture in fixtures.items():
            report = Report(Status.SKIPPED if name in skipped else Status.OK, found[name])
            yield task.row(name, Report()), task.row(name, fixture.keep(report))

    def _on_projects(self, task: "Task") -> Iterator[Entry]:
        """The report is on the only project, or on a folder that has each under its name."""
        scan, projects = self._scan, task.projects()
        if scan.failure:
            raise BadInput(scan.failure)

        def placed(path: str) -> tuple[str | None, str]:
            if len(projects) == 1 and not task.left_out:
                return min(projects), path
            for tail in tails(path.replace("\\", "/")):
                name, _, inside = tail.partition("/")
                if name in projects or hashed(name) in task.left_out:
                    return name, inside
            # The cases that were left out may all be files of the one project.
            return (min(projects) if len(projects) == 1 else None), path

        found, unread = defaultdict(list), defaultdict(list)
        for finding in scan.at_each_place():
            name, inside = placed(finding.path or "")
            found[name].append(replace(finding, path=inside))
        for name, inside in map(placed, scan.unread):
            unread[name].append(inside)
        if strays := found.get(None):
            problem = f"{len(strays)} findings are in no case, the first in {strays[0].path!r}"
            if len(found) == 1:
                raise BadInput(f"{self.path}: {problem}; scan folders named <case id>")
            log.warning("%s: %s", self.path, problem)
        for name, project in projects.items():
            status = Status.SKIPPED if unread[name] else Status.OK
            report = Report(status, found[name], unread=unread[name] or None)
            yield task.row(name, Report()), task.row(name, project.keep(report, None))


SYSTEM = Sarif
