"""Choosing the commit that a pull request is compared with, and checking it out."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.git import git
from secgauge.pipeline.revisions import Revision, commit_of

_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_SUBMODULE_MODE = "160000"
# Settings that would make a checkout partial, or tie it to the user's own.
_PLAIN = [f"core.{name}=false" for name in ("sparseCheckout", "splitIndex", "fsmonitor")]


def branch_point(branches: Sequence[str] = _MAIN_BRANCHES) -> str | None:
    """Where HEAD left the first of these branches that it shares a commit with."""
    for branch in branches:
        if found := git("merge-base", "HEAD", branch):
            return found.decode().strip()
    return None


def base_commit(revision: str | None) -> str | None:
    """Where HEAD left a revision, or else the main branch. None before the first commit."""
    named = Revision(revision).commit
    if commit_of("HEAD") is None:
        return named
    if found := branch_point([named] if named else _MAIN_BRANCHES):
        return found
    raise BadInput(
        f"git finds no commit that HEAD shares with {revision or 'a main branch'}; name the base, "
        "as in `secgauge pr develop`, and in a shallow clone run `git fetch --unshallow`"
    )


def check_out(top: Path, commit: str, folder: Path) -> None:
    """Make `folder` a repository of its own at `commit`, which borrows the objects of `top`.

    Nothing in `top` changes. Submodules are checked out too, if `top` has them.
    """
    own = folder / ".git"
    folder.mkdir(parents=True, exist_ok=True)
    hashing = _git(top, "rev-parse", "--show-object-format")
    _git(folder, "init", "--quiet", "--template=", f"--object-format={hashing}")
    objects, shallow = (
        top / _git(top, "rev-parse", "--git-path", name) for name in ("objects", "shallow")
    )
    (own / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    (own / "HEAD").write_text(f"{commit}\n")
    if shallow.exists():
        shutil.copy(shallow, own)
    # These run in `top`, whose filters (such as LFS) and partial-clone remote they may need.
    _git(top, "read-tree", commit, GIT_INDEX_FILE=str(own / "index"))
    elsewhere = f"--work-tree={folder}"
    _git(top, elsewhere, "checkout-index", "--all", "--index", GIT_INDEX_FILE=str(own / "index"))
    if not (folder / ".gitmodules").exists():
        return
    for entry in _git(folder, "ls-files", "--stage", "-z").split("\0"):
        about, _, path = entry.partition("\t")
        if about.startswith(_SUBMODULE_MODE) and (top / path / ".git").exists():
            check_out(top / path, about.split()[1], folder / path)


def _git(folder: Path, *words: str, **variables: str) -> str:
    # A git hook sets these, and they would send every command to the user's repository.
    hooks = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in hooks}
    done = subprocess.run(
        ["git", *(word for setting in _PLAIN for word in ("-c", setting)), *words],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        said = os.fsdecode(done.stderr).strip()
        raise BadInput(f"git cannot check the base out ({said}); `git fetch` it into this clone")
    return os.fsdecode(done.stdout).removesuffix("\n")
