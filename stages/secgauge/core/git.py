"""Asking git about the repository that holds the current folder."""

import subprocess


def git(*words: str) -> bytes | None:
    """What it prints, or None if it fails."""
    done = subprocess.run(["git", *words], capture_output=True, check=False)
    return None if done.returncode else done.stdout
