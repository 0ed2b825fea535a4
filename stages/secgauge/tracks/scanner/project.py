"""A case of several files, as a program gets it."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from shutil import copyfile

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.files import check_contained
from secgauge.core.limits import check_project_size
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.execute import git, withholding
from secgauge.execute.checkout import Checkout
from secgauge.execute.trees import Texts, files_under
from secgauge.findings.finding import Finding, Report
from secgauge.findings.project_paths import paths_within

log = logging.getLogger(__name__)

_NOT_ITS_OWN = {".git", ".dvc", "__pycache__", ".DS_Store"}
# A template or a configuration file is code here, and may well be called `report.html`.
_DOCUMENTS = withholding.DOCUMENTS - {"", ".html", ".toml", ".xml", ".yaml", ".yml"}
_STORED_RESULTS = ("*.parquet", "expectedresults*.csv", "*ground-truth.json")


def is_withheld(name: str, patterns: Sequence[str]) -> bool:
    return withholding.is_withheld(name, _with_defaults(patterns), _DOCUMENTS)


def _with_defaults(patterns: Sequence[str]) -> list[str]:
    """A pattern that names a folder stands for all that is in it."""
    return [*_STORED_RESULTS, *patterns, *(f"{each.rstrip('/')}/*" for each in patterns)]


def visible_files(folder: Path, withhold: Sequence[str]) -> list[str]:
    """The files of a folder that systems get."""
    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = set(folders) - _NOT_ITS_OWN
        inside = Path(parent).relative_to(folder)
        names += [(inside / name).as_posix() for name in files if name not in _NOT_ITS_OWN]
    return sorted(it for it in names if not is_withheld(it, withhold) and (folder / it).is_file())


@dataclass(frozen=True)
class CodeProject:
    """Files given as text, a folder, or a repository at a commit, as a `Project`."""

    family: str
    stored: Row
    """The case's `project` column."""
    address: str | None
    cache: Path
    labels: Sequence[Row] = ()
    """To check against a repository's files once they are fetched. No part of `key`."""

    @cached_property
    def key(self) -> str:
        repository = self.address if self.stored["commit"] else None
        return digest([self.family, self.stored | {"name": None}, repository])

    @cached_property
    def _names(self) -> Collection[str] | None:
        """Its files, where they are known without fetching them."""
        if self.stored["folder_digest"]:
            return visible_files(Path(str(self.address)), self.stored["withhold"])
        return self.stored["files"] and [each["path"] for each in self.stored["files"]]

    def can_write(self, fetching: bool) -> bool:
        """A report is read without the files, unless the user asks for a repository's."""
        return fetching and self._names is None

    def write(self, target: Path) -> Checkout:
        if self.stored["files"]:
            Texts({each["path"]: each["text"] for each in self.stored["files"]}).write(target)
        elif self.stored["folder_digest"]:
            check_contained(Path(str(self.address)))
            for name in self._names or ():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                copyfile(Path(str(self.address), name), target / name)
        else:
            self._write_commit(target)
        patterns = _with_defaults(self.stored["withhold"])
        withheld = withholding.withhold(target, patterns, _DOCUMENTS)
        files = files_under(target)
        if self.stored["commit"]:
            self._check_labels(target, files)
        return Checkout([], files, withheld)

    def _check_labels(self, target: Path, files: Collection[str]) -> None:
        """Refuse a label on a file or line that is not there, which every system would miss."""
        where = f"{self.stored['name']} at {self.stored['commit']}"
        for label in self.labels:
            file, line = label["file"], label["line"]
            if file not in files:
                raise BadInput(f"{where}: there is no file {file!r}; give its path from the top")
            if line and line > (lines := len((target / file).read_bytes().splitlines())):
                raise BadInput(f"{where}: {file} has {lines} lines, so no line {line}; correct it")

    def _write_commit(self, target: Path) -> None:
        repository, name = git.Repository(str(self.address), self.cache), self.stored["name"]
        try:
            commit = repository.resolve(self.stored["commit"])
        except Incomplete as error:
            problem = f"the commit {self.stored['commit']} is missing or out of reach: {error}"
            remedy = "check the case's `repository` and `commit`"
            if git.is_local(str(self.address)):
                raise BadInput(f"{name}: {problem}; {remedy}") from None
            raise Incomplete(f"{problem}; {remedy}, and the network") from None
        check_project_size(name, repository.sizes(commit))
        repository.write(commit, target, submodules=False)

    def keep(self, report: Report, checkout: Checkout | None = None) -> Report:
        """Keep only rules and places, in the report's order. What a rule matched may be secret."""
        findings = [each for finding in report.findings for each in _places(finding)]
        written = [*(each.path for each in findings if each.path), *(report.unread or ())]
        names = checkout.files if checkout else self._names
        tops = {self.stored["name"], Path(self.address or ".").name.removesuffix(".git")}
        paths = paths_within(written, names, tops)
        found = [replace(each, path=paths.get(each.path or "")) for each in findings]
        known = set(names or ())
        if known and (strays := [it for it in found if it.path not in known]):
            message = "%s: %d findings are in none of its files, and so can hit no truth in one"
            log.warning(message, self.stored["name"], len(strays))
        # A file that has findings was read, if only in part.
        unread = {paths[path] for path in report.unread or ()} - {each.path for each in found}
        status = Status.OK if report.unread else report.status
        return Report(status, found, report.cost_usd, unread=sorted(unread) or None)


def _places(finding: Finding) -> Iterable[Finding]:
    for each in finding.in_fields().at_each_place():
        yield Finding(
            each.tool, each.rule, each.line, each.end_line, each.package, each.ids, each.path
        )
