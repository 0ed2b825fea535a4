"""The repository's files as git sees them, and the other checkouts of the same repository."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from secgauge.core.git import git

_LITTER = re.compile(
    r"(^|/)(__pycache__|[^/]*\.egg-info|node_modules|\.secgauge|\.dvc|\.git|\.DS_Store)(/|$)"
    r"|\.(py[co]|log)$"
)
# What secgauge writes in a workspace, and the settings, which count by their meaning.
_OURS = re.compile(r"data/out/|metrics/.*\.(json|csv|vl)$|(dvc\.lock|dvc\.yaml|params\.yaml)$")
_RUN_MARKER = ".written.json"
"""Marks the folder that a `secgauge run` wrote."""
_README = re.compile(
    r"(readme|changelog|changes|contributing|licen[cs]e|notice|code_of_conduct)"
    r"([._-][\w-]+)?\.(md|rst|txt|adoc)|readme|licen[cs]e|notice",
    re.IGNORECASE,
)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def absolute(path: Path | str) -> Path:
    """Without `..`, and with links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def is_readme(path: Path) -> bool:
    return bool(_README.fullmatch(path.name))


def is_installed(path: Path) -> bool:
    """Whether it lies in an environment of packages, even one that is kept in a repository."""
    return "node_modules" in path.parts or any(map(_is_environment, (path, *path.parents)))


def _is_environment(folder: Path) -> bool:
    # Unlike Path.exists, this takes a folder that may not be read.
    return any(os.path.exists(folder / it) for it in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110


def _ask(folder: Path, *words: str) -> str | None:
    printed = git(*words, folder=folder) if shutil.which("git") else None
    return None if printed is None else os.fsdecode(printed).rstrip("\n")


def _git_top(path: Path) -> Path | None:
    folders = (path, *path.parents)
    return next((it for it in folders if os.path.exists(it / ".git")), None)  # noqa: PTH110


def is_ignored(path: Path) -> bool:
    top = _git_top(path)
    return top is not None and _ask(top, "check-ignore", "-q", str(path)) is not None


class Repository:
    """The repository around the current folder. Outside git, that folder stands for one."""

    def __init__(self) -> None:
        self.workspace = Path.cwd()
        top = _git_top(self.workspace)
        self._in_git = top is not None and (top == self.workspace or not is_ignored(self.workspace))
        self.top = top if top and self._in_git else self.workspace
        self.others: set[Path] = set()
        """The tops of the other checkouts that have been met."""
        self._unrelated = {self.top}
        for name in ("DVC_ROOT", "SECGAUGE_ORIGINAL_TREE"):
            if named := os.environ.get(name):
                real = Path(named).resolve()
                if not self.workspace.is_relative_to(real) or _git_top(real) != top:
                    self.others |= {_git_top(real) or real} - {self.top}

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.top) and not is_installed(path)

    def sees(self, file: Path) -> bool:
        """Whether this is a file of the repository that git does not ignore."""
        if not os.path.isfile(file) or not self.holds(file) or self._is_left_out(file):  # noqa: PTH113
            return False
        return self._listed is None or not self._listed.isdisjoint((file, *file.parents))

    def is_own_folder(self, folder: Path) -> bool:
        return self.holds(folder) and not is_ignored(folder)

    def is_tracked(self, file: Path) -> bool:
        return self._in_git and bool(_ask(self.top, "ls-files", "--", str(file)))

    def files_under(self, folder: Path) -> list[Path]:
        if self._listed is None or not self._listed.isdisjoint((folder, *folder.parents)):
            found = list(_walk(folder))
        else:
            prefix = f"{folder}{os.sep}"
            entries = (path for path in self._listed if str(path).startswith(prefix))
            # Git lists a submodule or a link to a folder as one entry.
            found = [file for it in entries for file in (_walk(it) if it.is_dir() else [it])]
        folders = {parent for file in found for parent in file.parents}
        skipped = {it for it in folders if _is_environment(it) or (it / _RUN_MARKER).exists()}
        skipped -= {self.workspace, *self.workspace.parents}
        kept = (it for it in found if it.is_file() and not self._is_left_out(it))
        return [file for file in kept if skipped.isdisjoint(file.parents)]

    def matching(self, pattern: Path) -> tuple[Path, list[Path]]:
        """The folder before a pattern's first wildcard, and the files that the pattern takes."""
        if os.path.isfile(pattern):  # noqa: PTH113
            return pattern.parent, [pattern]
        start = next(it for it in (pattern, *pattern.parents) if os.path.isdir(it))  # noqa: PTH112
        if start == pattern:
            return start, self.files_under(start)
        rest = pattern.relative_to(start).as_posix()
        if not re.search(r"[*?[]", rest):
            return start, []
        pieces = re.split(r"(\*\*/?|[*?]|\[!?\w[\w-]*\])", rest)
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (_WILDCARDS.get(it, it.replace("!", "^")) for it in pieces[1::2])
        fits = re.compile(f"{''.join(pieces)}(/.*)?").fullmatch
        files = self.files_under(start)
        return start, [file for file in files if fits(file.relative_to(start).as_posix())]

    def is_beside_the_point(self, file: Path, start: Path) -> bool:
        """Whether it is documentation or a case, which taking the folder `start` leaves out."""
        folders = {self.top / "docs", self.top / "doc", self.workspace / "docs"}
        folders.add(self.workspace / "data" / "raw")
        left_out = (it for it in folders if not start.is_relative_to(it))
        return is_readme(file) or any(map(file.is_relative_to, left_out))

    def other_checkout(self, path: Path) -> Path | None:
        """The top of the other checkout of this repository whose own file or folder this is."""
        top = _git_top(path)
        if top == self.top or is_installed(path):
            return None
        if top and top not in self.others | self._unrelated:
            (self.others if self._shares_history(top) else self._unrelated).add(top)
        if top:
            return top if top in self.others else None
        others = () if path.is_relative_to(self.top) else self.others
        return next(filter(path.is_relative_to, others), None)

    def here(self, path: Path) -> Path:
        """The same place in this checkout, if it is a place in another."""
        path = path.resolve()
        other = self.other_checkout(path)
        return self.top / path.relative_to(other) if other else path

    def lead_here(self, entry: Path) -> Path:
        """An entry of PATH or PYTHONPATH. One that git ignores holds others' tools, and stays."""
        moved = self.here(entry)
        return entry.resolve() if moved != entry.resolve() and is_ignored(entry) else moved

    def _shares_history(self, other: Path) -> bool:
        # A submodule has a history of its own.
        if not self._in_git or _ask(other, "rev-parse", "--show-superproject-working-tree"):
            return False
        origins = []
        for one, another in ((self.top, other), (other, self.top)):
            head = _ask(one, "rev-parse", "--verify", "-q", "HEAD")
            if head and _ask(another, "cat-file", "-e", head) is not None:
                return True
            origin = _ask(one, "config", "remote.origin.url") or str(one)
            origins.append({str(one), re.sub(r"/?\.?(\.git)?/?$", "", origin)})
        return bool(origins[0] & origins[1])

    def _is_left_out(self, file: Path) -> bool:
        in_workspace = str(file).removeprefix(f"{self.workspace}{os.sep}")
        in_repository = str(file).removeprefix(str(self.top))
        return bool(_LITTER.search(in_repository) or _OURS.match(in_workspace))

    @cached_property
    def _listed(self) -> set[Path] | None:
        return _listing(self.top) if self._in_git else None


def _listing(top: Path) -> set[Path] | None:
    names = _ask(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if names is None else {top / name for name in names.split("\0") if name}


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files in a folder that git does not list for us. Links are followed, but no loop."""
    real = folder.resolve()
    if real in above or _LITTER.search(folder.name) or _is_environment(folder):
        return
    listed = _listing(folder) if (folder / ".git").exists() else None
    for path in folder.iterdir() if listed is None else listed:
        yield from _walk(path, above | {real}) if path.is_dir() else [path]
