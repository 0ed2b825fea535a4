"""Choosing the commits to mine: from advisories, from a list, or by their messages."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.mining.advisories import Advisory
from secgauge.mining.repository import Commit, Missing, Repository
from secgauge.mining.summary import LeftOut, Reason

_LISTED = re.compile(r"""(?i)["']?(?:\S*/commits?/)?([0-9a-f]{7,64})(?![\w-])""")
# A shorter hash from another project's advisory could match one of ours by chance.
_UNMISTAKABLE_DIGITS = 12
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")


@dataclass(eq=False)
class Fix:
    repository: Repository
    commit: Commit
    found_by: set[str] = field(default_factory=set)
    """Of `osv`, `commits` and `grep`."""
    advisories: dict[str, Advisory] = field(default_factory=dict)

    @property
    def is_known(self) -> bool:
        """Whether more than a word in its message says that it is a fix."""
        return self.found_by != {"grep"}

    def __str__(self) -> str:
        return f"{self.repository.name} {self.commit.id[:12]}"


class Fixes:
    """Collects fixes, each once however many ways lead to it."""

    def __init__(self, repositories: Sequence[Repository], left_out: LeftOut) -> None:
        self._repositories, self._left_out = repositories, left_out
        self._fixes: dict[str, Fix] = {}

    def _add(self, repository: Repository, commit: Commit, found_by: str) -> Fix:
        fix = self._fixes.setdefault(commit.id, Fix(repository, commit))
        fix.found_by.add(found_by)
        return fix

    def _find(self, name: str) -> tuple[Repository, Commit] | None:
        for repository in self._repositories:
            with suppress(Missing):
                return repository, repository.commit(name)
        return None

    def add_listed(self, path: Path) -> None:
        """A line starts with a hash or a commit's address, as in `git log --oneline`."""
        for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
            if not line or line.startswith("#"):
                continue
            if not (listed := _LISTED.match(line)):
                raise BadInput(
                    f"{path}, line {number}: {line[:60]!r} is no commit; write one hash a line, of "
                    "7 digits or more, and start any other line with #"
                )
            if found := self._find(listed[1]):
                self._add(*found, "commits")
            else:
                self._left_out.add(Reason.UNKNOWN_COMMIT, f"{listed[1]} ({path}, line {number})")

    def add_matching(self, pattern: str) -> None:
        for repository in self._repositories:
            for commit in _matching(repository, pattern):
                self._add(repository, commit, "grep")

    def add_advised(self, advisories: Sequence[Advisory]) -> None:
        """An advisory is about a repository that has its name, or that holds one of its commits."""
        ours = {repository.name.lower() for repository in self._repositories}
        ours |= {
            project
            for advisory in advisories
            for project, name in advisory.commits
            if len(name) >= _UNMISTAKABLE_DIGITS and project not in ours and self._find(name)
        }
        short_names = {name.rpartition("/")[2] for name in ours}

        def is_ours(project: str) -> bool:
            return project.rpartition("/")[2] in short_names

        for advisory in advisories:
            commits = [name for project, name in advisory.commits if is_ours(project)]
            # A number means nothing in another owner's repository of the same name.
            issues = [
                (repository, number)
                for project, number in advisory.issues
                for repository in self._repositories
                if repository.name.lower() in (project, project.rpartition("/")[2])
            ]
            if not issues and not any(map(is_ours, advisory.projects)):
                self._left_out.add(Reason.OTHER_REPOSITORY, advisory.id)
            elif advisory.is_withdrawn:
                self._left_out.add(Reason.WITHDRAWN, advisory.id)
            elif not (commits := commits or [it for each in issues for it in _closing(*each)]):
                self._left_out.add(Reason.NO_COMMIT, advisory.id)
            else:
                self._add_commits(advisory, commits)

    def _add_commits(self, advisory: Advisory, names: Iterable[str]) -> None:
        for name in dict.fromkeys(names):
            if found := self._find(name):
                self._add(*found, "osv").advisories[advisory.id] = advisory
            else:
                self._left_out.add(Reason.UNKNOWN_COMMIT, f"{name} ({advisory.id})")

    def chosen(self, since: float | None) -> list[Fix]:
        """The fixes that still stand and are late enough, oldest first."""
        reverts = {repository: _Reverts(repository) for repository in self._repositories}
        chosen = []
        for fix in sorted(self._fixes.values(), key=_age):
            if since is not None and fix.commit.written_at < since:
                self._left_out.add(Reason.TOO_EARLY, str(fix))
            elif not fix.commit.parents:
                self._left_out.add(Reason.FIRST_COMMIT, str(fix))
            elif not fix.is_known and _REVERTS.search(fix.commit.message):
                self._left_out.add(Reason.REVERT, str(fix))
            elif reverts[fix.repository].undo(fix.commit.id):
                self._left_out.add(Reason.REVERTED, str(fix))
            else:
                chosen.append(fix)
        return chosen


def _matching(repository: Repository, pattern: str) -> Iterator[Commit]:
    """The commits whose message matches. Merges off the main line only bring in other work."""
    search = ["rev-list", "--extended-regexp", "--regexp-ignore-case", f"--grep={pattern}"]
    for kind in (["--no-merges"], ["--merges", "--first-parent"]):
        names = repository.git(*search, *kind, repository.head.id, "--").split()
        yield from map(repository.commit, names)


def _closing(repository: Repository, number: str) -> list[str]:
    """The commits that say that they close this issue, or that merge this pull request."""
    closes = re.compile(
        rf"(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +#{number}\b"
        rf"|\AMerge pull request #{number}\b|\A.*\(#{number}\)(?=\n|\Z)"
    )
    return [it.id for it in _matching(repository, f"#{number}") if closes.search(it.message)]


def _age(fix: Fix) -> tuple[int, int, str]:
    history = fix.repository.history
    return fix.commit.committed_at, history.get(fix.commit.id, len(history)), fix.commit.id


class _Reverts:
    """The commits that `git revert` made, by the commit that each undoes."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._reverts: dict[str, list[str]] = defaultdict(list)
        tips = [repository.head.id, "--branches", "--remotes", "--tags"]
        for name in repository.git("rev-list", "--grep=This reverts commit", *tips, "--").split():
            for target in _REVERTS.findall(repository.commit(name).message):
                with suppress(Missing):
                    self._reverts[repository.commit(target).id].append(name)

    def undo(self, commit: str) -> bool:
        """A revert does not count if it was reverted, or is on a branch that HEAD has not taken."""
        history = self._repository.history
        return any(
            (revert in history or commit not in history) and not self.undo(revert)
            for revert in self._reverts.get(commit, ())
        )
