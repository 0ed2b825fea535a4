"""`kind: sarif`."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from secgauge.core.errors import BadInput
from secgauge.core.provenance import Provenance
from secgauge.core.settings import Texts
from secgauge.core.status import Status
from secgauge.findings.finding import Report, Scan
from secgauge.findings.reports import locate, locate_file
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
        if self.claims or not all(tool in PRESETS for tool in self._scan.tools):
            return self.claims or None
        return {name for tool in self._scan.tools for name in read_recipe(PRESETS[tool]).commands}

    def provenance(self) -> Provenance:
        rules = sorted({each for rule in self._scan.rules for each in rule.bare()}, key=str)
        report = {"path": self.path.as_posix(), "rules": [each.row() for each in rules]}
        return replace(super().provenance(), report=report)

    def read(self, task: "Task") -> Iterator[Entry]:
        """A report names only what it found, so it answers every case."""
        scan, fixtures = self._scan, task.fixtures()
        own_files = {
            f"{case_id}/{path}": case_id
            for case_id, fixture in fixtures.items()
            for path in (fixture.path, PurePosixPath(fixture.path).name)
        }

        def case_of(path: str) -> str | None:
            # `cloud/config.yml` is the file of the case `cloud`, though another case is `config`.
            own = locate_file(path, own_files)
            return own_files[own] if own else locate(path, fixtures)

        found, strays = defaultdict(list), []
        for finding in scan.at_each_place():
            if case_id := case_of(finding.path or ""):
                found[case_id].append(finding)
            else:
                strays.append(finding.path or "no file")
        if strays and not found:
            raise BadInput(
                f"{self.path}: none of its findings is in a case (the first is in {strays[0]!r}); "
                "scan files named <case id>.txt or <case id>/<filename>"
            )
        if strays:
            message = "%s: left out %d findings that are in no chosen case, the first in %r"
            log.warning(message, self.path, len(strays), strays[0])
        skipped = set(filter(None, map(case_of, scan.unread)))
        if scan.failure and len(skipped) in (0, len(fixtures)):
            raise BadInput(scan.failure)
        for name, fixture in fixtures.items():
            report = Report(Status.SKIPPED if name in skipped else Status.OK, found[name])
            yield task.row(name, Report()), task.row(name, fixture.keep(report))


SYSTEM = Sarif
