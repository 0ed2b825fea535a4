"""The code that a scanner or an auditor gets."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from secgauge.core.digest import digest
from secgauge.core.status import Status
from secgauge.execute.checkout import Checkout
from secgauge.execute.trees import Texts
from secgauge.findings.finding import Report

CODE_TRACKS = ("scanner", "pairs", "contest")
ANY_FAMILY = "*"


class Project(Protocol):
    """The files of one case or one contest."""

    @property
    def key(self) -> str:
        """Names its content in the journal, so that a report never stands for changed code."""

    def can_write(self, fetching: bool) -> bool:
        """Whether it has files to write, with or without `fetching` them over the network."""

    def write(self, target: Path) -> Checkout:
        """Put the files in this folder, without anything that tells the truth."""

    def keep(self, report: Report, checkout: Checkout | None) -> Report:
        """What is stored of a report on it. `checkout` is None if the files were not written."""


@dataclass(frozen=True)
class Fixture:
    """A case that is a single file."""

    family: str
    path: str
    text: str

    @cached_property
    def key(self) -> str:
        return digest([self.family, self.path, self.text])

    def can_write(self, fetching: bool) -> bool:
        return True

    def write(self, target: Path) -> Checkout:
        Texts({self.path: self.text}).write(target)
        return Checkout([], [self.path], [])

    def keep(self, report: Report, checkout: Checkout | None = None) -> Report:
        """Keep only rules and lines, since what a rule matched may be a secret."""
        found = {each for finding in report.findings for each in finding.in_fields().bare()}
        ordered = sorted(found, key=lambda each: (each.line or 0, str(each)))
        unread = report.status is Status.SKIPPED and found
        status = Status.OK if unread else report.status
        return replace(report, status=status, findings=ordered, unread=None)
