"""The locks of both sides of a git merge, so that taking either dvc.lock loses no paid answer."""

from collections.abc import Iterator
from pathlib import Path

from secgauge.core.git import git

_UNDER_WAY = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")


def merged_versions(lock: Path) -> Iterator[str]:
    """From the merge under way, or from the one that last changed the lock."""
    if theirs := _ask("rev-list", "--no-walk", "--ignore-missing", *_UNDER_WAY, "--").split():
        sides = ["HEAD", *theirs]
    else:
        parents = _ask("log", "-1", "--full-history", "--format=%P", "--", str(lock)).split()
        sides = parents if len(parents) > 1 else []
    return filter(None, (_ask("show", f"{side}:./{lock}") for side in sides))


def _ask(*words: str) -> str:
    return (git(*words) or b"").decode()
