"""Stored results as polars frames, from the workspace, any git revision or a run's folder.

Each call changes the current folder while it reads, so do not make calls from several threads.
"""

from collections.abc import Mapping
from contextlib import chdir
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from secgauge.core.errors import BadInput, SecgaugeError
from secgauge.pipeline.freshness import refuse_stale
from secgauge.pipeline.revisions import Revision, Stored, fitting, run_folder

__all__ = ["Result", "SecgaugeError", "load", "results"]


class Result:
    """One system on one dataset. Its frames come from disk, DVC's cache or the default remote."""

    def __init__(self, stored: Stored, workspace: Path) -> None:
        self._stored, self._workspace = stored, workspace
        self.track: str = stored.track
        self.dataset: str = stored.dataset
        self.system: str = stored.system
        self.metrics: Mapping[str, Any] = stored.metrics

    def __repr__(self) -> str:
        return f"<Result {self._stored.name}>"

    def cases(self) -> pl.DataFrame:
        return self._frame("cases")

    def predictions(self) -> pl.DataFrame:
        return self._frame("predictions")

    def grades(self) -> pl.DataFrame:
        """Has `case_id`, `cluster`, `status` and `loss`, which is 0 for a case that was right."""
        return self._frame("grades")

    def breakdown(self) -> pl.DataFrame:
        """Every metric, with its interval, overall and by slice."""
        return self._frame("breakdown")

    def _frame(self, part: str) -> pl.DataFrame:
        with chdir(self._workspace):
            return self._stored.table(part).frame


def results(rev: str | None = None, workspace: str | PathLike[str] = ".") -> list[Result]:
    """All results of a git revision or a `dvc exp` name, or else of the up-to-date workspace."""
    with chdir(workspace):
        known = Revision(rev).results()
        if known and not rev:
            refuse_stale()
        return [Result(each, Path.cwd()) for each in known.values()]


def load(source: str, rev: str | None = None, workspace: str | PathLike[str] = ".") -> Result:
    """`source` is a run's folder, SYSTEM, or TRACK/DATASET/SYSTEM where that is ambiguous."""
    with chdir(workspace):
        if rev is None and (stored := run_folder(Path(source))):
            return Result(stored, Path.cwd())
        known = Revision(rev).results()
        fits = fitting(source, known)
        if len(fits) == 1:
            if not rev:
                refuse_stale([fits[0].track])
            return Result(fits[0], Path.cwd())
    names = ", ".join([each.name for each in fits] or known)
    remedy = f"use one of: {names}" if names else "run `dvc repro`, or name the `workspace`"
    raise BadInput(f"{source!r} names {len(fits)} results, not one; {remedy}")
