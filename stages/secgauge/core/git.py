"""Asking git about the repository that holds the current folder."""

import os
import subprocess
from pathlib import Path


def git(*words: str, folder: Path | None = None) -> bytes | None:
    """What it prints, or None if it fails. With `folder`, it is about the repository there."""
    # A git hook sets these, and they would send the command to the hook's repository.
    hooks = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE") if folder else ()
    variables = {name: value for name, value in os.environ.items() if name not in hooks}
    there = ["-C", str(folder)] if folder else []
    done = subprocess.run(["git", *there, *words], env=variables, capture_output=True, check=False)
    return None if done.returncode else done.stdout
