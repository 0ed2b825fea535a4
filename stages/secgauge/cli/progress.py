"""Showing a session's progress: a bar on a terminal, and a rare line anywhere else."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from secgauge.runner.progress import Progress

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def watch(progress: Progress) -> Iterator[None]:
    start = time.monotonic()

    def status() -> str:
        rate = progress.calls / max(time.monotonic() - start, 1e-3)
        return (
            f"{progress.done}/{progress.total} done, {progress.calls} calls ({rate:.1f}/s), "
            f"{progress.retries} retries, spend {_spend(progress)}"
        )

    try:
        with (_bar if sys.stderr.isatty() else _lines)(progress, status):
            yield
    finally:
        if progress.calls or progress.retries or progress.lost_calls:
            click.echo(f"{progress.title}: {status()}", err=True)


def _spend(progress: Progress) -> str:
    amounts = []
    if progress.calls:
        amounts.append("unknown" if progress.spent_usd is None else f"${progress.spent_usd:.4f}")
    if progress.lost_calls:
        most = "unknown" if progress.lost_usd is None else f"up to ${progress.lost_usd:.4f}"
        amounts.append(f"{most} for {progress.lost_calls} unanswered")
    return " and ".join(amounts) or "none"


@contextmanager
def _bar(progress: Progress, status: Callable[[], str]) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def row() -> Table:
        grid = Table.grid(padding=(0, 1))
        bar = ProgressBar(progress.total, progress.done, width=20)
        grid.add_row(Text(progress.title), bar, Text(status()))
        return grid

    with Live(get_renderable=row, console=Console(stderr=True), transient=True):
        yield


@contextmanager
def _lines(progress: Progress, status: Callable[[], str]) -> Iterator[None]:
    finished = threading.Event()

    def report() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            click.echo(f"{progress.title or 'Running'}: {status()}", err=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
