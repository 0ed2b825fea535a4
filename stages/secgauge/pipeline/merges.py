"""The locks of both sides of a git merge, so that taking either dvc.lock loses no paid answer."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

_UNDER_WAY = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")


def merged_versions(lock: Path) -> Iterator[str]:
    """From the merge under way, or from the one that last changed the lock."""
    if theirs := _git("rev-list", "--no-walk", "--ignore-missing", *_UNDER_WAY, "--").split():
        sides = ["HEAD", *theirs]
    else:
        parents = _git("log", "-1", "--full-history", "--format=%P", "--", str(lock)).split()
        sides = parents if len(parents) > 1 else []
    return filter(None, (_git("show", f"{side}:./{lock}") for side in sides))


def _git(*words: str) -> str:
    return subprocess.run(
        ["git", *words], capture_output=True, encoding="utf-8", check=False
    ).stdout
