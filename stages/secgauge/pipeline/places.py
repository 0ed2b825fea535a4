"""Finding the workspace and the journal from any folder of a repository."""

import os
import shutil
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.git import git

_JOURNAL = Path(".secgauge", "journal")


def workspace() -> Path | None:
    """The nearest folder whose pipeline is secgauge's. Other DVC projects do not count."""
    return next(filter(_is_workspace, _folders_upwards()), None)


def repository_and_workspace() -> tuple[Path, Path]:
    """The top of this repository, and the workspace around the current folder or else in it."""
    top = _repository_top()
    if top is None:
        raise BadInput("this folder is in no git repository; change to one, or run `git init`")
    found = workspace()
    if found is None or not found.is_relative_to(top):
        others = _workspaces_in(top)
        if len(others) != 1:
            names = ", ".join(os.path.relpath(each) for each in others)
            remedy = f"change to one of {names}" if others else "make one with `secgauge init .`"
            raise BadInput(f"this folder is in no workspace; {remedy}")
        found = others[0]
    return top, found


def workspace_in(copy: Path, expected: Path, original: Path) -> Path | None:
    """In a copy of the repository at another commit: the expected workspace, or the moved one."""
    if _is_workspace(expected):
        return expected
    moved = [
        it for it in _workspaces_in(copy) if not _is_workspace(original / it.relative_to(copy))
    ]
    return moved[0] if len(moved) == 1 else None


def _is_workspace(folder: Path) -> bool:
    pipeline = folder / "dvc.yaml"
    return pipeline.is_file() and b"secgauge stage" in pipeline.read_bytes()


def _workspaces_in(top: Path) -> list[Path]:
    names = _ask_git(top, "ls-files", "-zco", "--exclude-standard", ":(glob)**/dvc.yaml")
    folders = {(top / name).parent for name in names.split("\0") if name}
    return sorted(filter(_is_workspace, folders))


def repository() -> Path:
    """The top folder of the git repository that holds the current folder, or else that folder."""
    return Path(_ask_git(Path(), "rev-parse", "--show-toplevel").rstrip("\n")).resolve()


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
