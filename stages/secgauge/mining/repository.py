"""Reading a git repository's objects, without changing it or running anything that it names."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.mining.cache import Cache

MAX_FILE_BYTES = 1 << 20

_MAX_OBJECT_BYTES = 64 << 20
_TREE_ENTRIES_KEPT = 200_000
_FOLDER = b"40000"
_FILES = (b"100644", b"100755", b"100664")
_SETTINGS_PASSED_ON = ("GIT_CONFIG_", "GIT_EXEC_PATH")

Tree = dict[bytes, tuple[bytes, bytes]]
"""Each entry's mode and binary id, by its name."""


class Missing(Exception):
    """The repository does not hold this object."""


class TooLarge(Exception):
    """The object is larger than the caller allows."""


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    written_at: int
    """The earlier of the author's and the committer's time, which a backport keeps."""
    committed_at: int
    message: str


@dataclass(frozen=True)
class ChangedFile:
    path: str
    before: str | None
    """The id of its content; None where the file does not exist."""
    after: str | None


class Repository:
    """Uses only git's plumbing, which runs no hook, filter, pager or diff program."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reader: subprocess.Popen[bytes] | None = None
        self._trees: Cache[Tree] = Cache(_TREE_ENTRIES_KEPT)
        # A hook's GIT_DIR would point git elsewhere, and a partial clone would fetch what it lacks.
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_SETTINGS_PASSED_ON)
        } | {
            "GIT_ALLOW_PROTOCOL": "",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_CEILING_DIRECTORIES": str(path.resolve().parent),
        }
        if not path.is_dir():
            raise BadInput(f"{path} is no folder; clone the repository, and give the clone's path")
        self.is_shallow = self.git("rev-parse", "--is-shallow-repository").strip() == "true"
        self.name = self._name()

    def close(self) -> None:
        if self._reader:
            with suppress(BrokenPipeError), self._reader:
                self._reader.kill()
            self._reader = None

    def git(self, *words: str) -> str:
        command = ["git", "-C", str(self.path), *words]
        done = subprocess.run(command, capture_output=True, env=self._environment, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise BadInput(f"{self.path}: git says: {said}; put that right and run again")
        return done.stdout.decode(errors="replace")

    def _name(self) -> str:
        """OWNER/NAME from the address that it was cloned from, or else its folder's name."""
        url = self.git("config", "--default", "", "--get", "remote.origin.url").strip()
        if name := name_in_url(url):
            return name
        folders = [part for part in self.path.resolve().parts if part not in (".git", "repo")]
        return folders[-1].removesuffix(".git")

    @cached_property
    def head(self) -> Commit:
        try:
            return self.commit("HEAD")
        except Missing:
            raise BadInput(f"{self.path}: HEAD is no commit; check out a branch") from None

    @cached_property
    def history(self) -> dict[str, int]:
        """The commits that lead to HEAD, each with its position. Parents come first."""
        commits = self.git("rev-list", "--topo-order", "--reverse", self.head.id, "--").split()
        return {commit: position for position, commit in enumerate(commits)}

    def read(self, name: str, limit: int = _MAX_OBJECT_BYTES) -> tuple[str, bytes]:
        """An object's full id and its content, from one git process that stays open."""
        if self._reader is None:
            self._reader = subprocess.Popen(
                ["git", "-c", "core.packedGitLimit=256m", "-C", self.path, "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._environment,
            )
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{name}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if not header:
            # Git gives up on an object that a partial clone lacks.
            self.close()
        if not header or not header[-1].isdigit():
            raise Missing(name)
        size = int(header[-1])
        if size > limit:
            self.close()
            raise TooLarge(name)
        content = self._reader.stdout.read(size)
        if not self._reader.stdout.read(1):
            raise BadInput(f"{self.path}: object {name} is damaged; clone the repository again")
        return header[0].decode(), content

    def commit(self, name: str) -> Commit:
        full_id, content = self.read(f"{name}^{{commit}}")
        header, _, message = content.decode(errors="replace").partition("\n\n")
        times = re.findall(r"(?m)^(?:author|committer) .*> (\d+)", header) or ["0"]
        return Commit(
            id=full_id,
            tree=header.split()[1],
            parents=tuple(re.findall(r"(?m)^parent (\w+)", header)),
            written_at=min(map(int, times)),
            committed_at=int(times[-1]),
            message=message,
        )

    def _tree(self, tree_id: str | None) -> Tree:
        if tree_id is None:
            return {}
        if (known := self._trees.get(tree_id)) is not None:
            return known
        entries = re.findall(
            rb"(?s)(\d+) ([^\0]*)\0(.{%d})" % (len(tree_id) // 2), self.read(tree_id)[1]
        )
        tree = {name: (mode, child) for mode, name, child in entries}
        return self._trees.add(tree_id, tree, len(tree) + 1)

    def changed_files(
        self, before: str | None, after: str | None, folder: str = ""
    ) -> Iterator[ChangedFile]:
        """The regular files that differ between two trees. Links and submodules are no files."""
        old, new = self._tree(before), self._tree(after)
        for name in sorted({name for name, _ in old.items() ^ new.items()}):
            path = folder + name.decode(errors="replace")
            entries = [tree.get(name, (b"", b"")) for tree in (old, new)]
            folders = [child.hex() if mode == _FOLDER else None for mode, child in entries]
            files = [child.hex() if mode in _FILES else None for mode, child in entries]
            if any(folders):
                yield from self.changed_files(folders[0], folders[1], f"{path}/")
            if files[0] != files[1]:
                yield ChangedFile(path, files[0], files[1])

    def file_at(self, commit: Commit, path: str) -> bytes:
        """A file's text; empty if it is absent or cannot be read."""
        with suppress(Missing, TooLarge):
            if "\n" not in path:
                return self.text(f"{commit.id}:{path}")
        return b""

    def text(self, name: str) -> bytes:
        """A file's content, with plain line ends and no byte-order mark."""
        content = self.read(name, MAX_FILE_BYTES)[1]
        return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def name_in_url(url: str) -> str | None:
    """OWNER/NAME of a repository's web or ssh address, without the host or any password."""
    found = re.fullmatch(r"(?:(?!file:)\w+://[^/]+/|[^/]+@[^/:]+:)([^?#]+).*", url)
    return found[1].strip("/").removesuffix(".git").lower() if found else None
