"""A contest's code as an auditor gets it: no history, no reports, and no telling path."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from secgauge.core.errors import Incomplete
from secgauge.core.tables import Row
from secgauge.runner.session import Runner
from secgauge.tracks.contest.repositories import Repository, is_plain_folder
from secgauge.tracks.contest.settings import Checkout
from secgauge.tracks.contest.withholding import withhold


@dataclass(frozen=True)
class Code:
    folder: Path
    """Alone in a folder of its own, in which an auditor's report can be put."""
    commits: list[str]
    files: list[str]
    withheld: list[str]

    def facts(self, findings: Sequence[Row]) -> Row:
        """What a prediction says of the code. A tool may give any tail of a path, or more."""
        paths = [name.lower().split("/") for name in (*self.files, *self.withheld)]
        tails = {tuple(parts[start:]) for parts in paths for start in range(len(parts))}
        whole = set(map(tuple, paths))

        def inside(name: str) -> bool:
            path = re.sub(r"[:#]l?\d+.*$", "", unquote(name).lower().replace("\\", "/"))
            parts = tuple(part for part in path.split("/") if part not in ("", ".", ".."))
            return parts in tails or any(parts[start:] in whole for start in range(len(parts)))

        named = {finding["file"] for finding in findings if finding["file"]}
        outside = sorted(name for name in named if not inside(name))
        return {"commits": self.commits, "withheld": self.withheld, "outside_code": outside}


def _not_code(folder: str, names: list[str]) -> list[str]:
    """A link could lead anywhere."""
    return [name for name in names if name == ".git" or Path(folder, name).is_symlink()]


@contextmanager
def checked_out(codebases: Sequence[Row], settings: Checkout, runner: Runner) -> Iterator[Code]:
    if not codebases:
        raise Incomplete("the dataset gives it no `codebases`")
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, commits = Path(scratch).resolve() / "code", []
        for number, codebase in enumerate(codebases, 1):
            address, commit = codebase["repository"], codebase["commit"]
            target = folder / f"part-{number}" if len(codebases) > 1 else folder
            if is_plain_folder(address):
                shutil.copytree(address, target, ignore=_not_code, copy_function=shutil.copyfile)
            else:
                repository = Repository(address, runner.journal.with_name("checkouts"))
                commit = repository.resolve(commit or "HEAD")
                repository.write(commit, target, settings.submodules)
            commits.append(commit)
        withheld = withhold(folder, settings.withhold)
        files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        yield Code(folder, commits, sorted(path.as_posix() for path in files), withheld)
