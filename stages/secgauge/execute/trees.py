"""Some files with a digest: text that a case holds, a folder, or a git commit."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Protocol

from secgauge.core.digest import digest, digest_path
from secgauge.core.files import leads_outside
from secgauge.execute.guardian import guarded


class Tree(Protocol):
    """Files that can be laid out for a program to read."""

    def digest(self) -> str:
        """The same text for the same files, on any machine."""

    def write(self, target: Path) -> list[str]:
        """Put the files in the folder `target`, which need not exist. Return any left out."""


@dataclass(frozen=True)
class Texts:
    """Files that are given as text, by their paths."""

    files: Mapping[str, str]

    def digest(self) -> str:
        return digest(self.files)

    def write(self, target: Path) -> list[str]:
        for name, text in self.files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(text.encode())
        return []


@dataclass(frozen=True)
class Folder:
    """A folder on disk, without its git history and without links that could lead anywhere."""

    path: Path

    def digest(self) -> str:
        return digest_path(self.path)

    def write(self, target: Path) -> list[str]:
        links = (path for path in self.path.rglob("*") if path.is_symlink())
        unsafe = {link for link in links if not link.is_file() or leads_outside(link, self.path)}

        def left_out(folder: str, names: list[str]) -> list[str]:
            return [name for name in names if name == ".git" or Path(folder, name) in unsafe]

        shutil.copytree(self.path, target, ignore=left_out, copy_function=shutil.copyfile)
        return sorted(link.relative_to(self.path).as_posix() for link in unsafe)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed even if secgauge is killed: fixtures may hold secrets."""
    folder = os.path.realpath(mkdtemp())
    with guarded(folder):
        yield Path(folder)


def files_under(folder: Path) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in found)
