"""The few things that a workspace asks of git."""

import subprocess
from pathlib import Path


def _succeeds(*words: str) -> bool:
    return subprocess.run(["git", *words], capture_output=True, check=False).returncode == 0


def ensure_repository() -> None:
    """This folder may be part of a larger repository, unless that one ignores it."""
    if not _succeeds("rev-parse", "--show-toplevel") or is_ignored(Path("params.yaml")):
        subprocess.run(["git", "init", "--quiet"], capture_output=True, check=True)


def is_ignored(path: Path) -> bool:
    """True also of what DVC tracks."""
    return _succeeds("check-ignore", "--quiet", "--", str(path))


def is_tracked(path: Path) -> bool:
    return _succeeds("--literal-pathspecs", "ls-files", "--error-unmatch", "--", str(path))
