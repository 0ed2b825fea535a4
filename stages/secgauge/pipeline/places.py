"""Finding the workspace and the journal from any folder of a repository."""

import os
import shutil
from pathlib import Path

from secgauge.core.git import git

_JOURNAL = Path(".secgauge", "journal")


def workspace() -> Path | None:
    """The nearest folder whose pipeline is secgauge's. Other DVC projects do not count."""
    for folder in _folders_upwards():
        pipeline = folder / "dvc.yaml"
        if pipeline.is_file() and b"secgauge stage" in pipeline.read_bytes():
            return folder
    return None


def journal_root() -> Path:
    """The journal of the workspace, or else of the repository, or else of the current folder.

    A linked git worktree uses the main worktree's journal, which outlives it.
    """
    start, top = _folders_upwards()[0], _repository_top()
    home = workspace() or top or start
    if top and home.is_relative_to(top) and (main := _main_worktree(top)):
        home = main / home.relative_to(top)
    elif not os.access(home, os.W_OK):
        home = start
    return Path(os.path.relpath(home / _JOURNAL))


def journals_nearby() -> set[Path]:
    """Every journal in the repository, such as one that an earlier version left in a subfolder."""
    folders = {Path.cwd(), _folders_upwards()[0]}
    if top := _repository_top():
        ignored = _ask_git(top, "ls-files", "-z", "-oi", "--exclude-standard", "--directory")
        for name in ignored.split("\0"):
            folder, found, _ = name.partition(".secgauge/")
            if found:
                folders.add(top / folder)
    return {(folder / _JOURNAL).resolve() for folder in folders}


def _folders_upwards() -> list[Path]:
    """`dvc exp run --temp` works in a folder that it deletes, and names the real one."""
    start = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    return [start, *start.parents]


def _repository_top() -> Path | None:
    return next((each for each in _folders_upwards() if (each / ".git").exists()), None)


def _main_worktree(top: Path) -> Path | None:
    """None unless `top` is a linked worktree. A bare repository stands in for the main one."""
    if not (top / ".git").is_file():
        return None
    folders = _ask_git(top, "rev-parse", "--git-dir", "--git-common-dir").splitlines()
    if len(set(folders)) < 2:
        return None
    common = (top / folders[1]).resolve()
    main = common.parent if common.name == ".git" else common
    return main if os.access(main, os.W_OK) else None


def _ask_git(top: Path, *words: str) -> str:
    """Empty if git fails or is not installed, as in many containers."""
    printed = git("-C", str(top), *words) if shutil.which("git") else None
    return os.fsdecode(printed or b"")
