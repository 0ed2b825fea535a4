"""The options that make a run tell what it is doing."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import click

from secgauge.core.markdown import printable

F = TypeVar("F", bound=Callable[..., Any])


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


def show_lines(name: str, wanted: bool) -> None:
    """Print, or stop printing, what the logger `secgauge.<name>` is told."""
    log = logging.getLogger(f"secgauge.{name}")
    log.handlers = [_Lines()] if wanted else []
    log.setLevel(logging.INFO if wanted else logging.WARNING)


def narrated(command: F) -> F:
    """The variables serve `dvc repro`, which passes no options on."""
    for name, text in (("verbose", "a judge's batches and votes"), ("watch", "auditors' output")):
        command = click.option(
            f"--{name}",
            f"-{name[0]}",
            is_flag=True,
            envvar=f"SECGAUGE_{name.upper()}",
            expose_value=False,
            callback=lambda _, option, wanted: show_lines(str(option.name), wanted),
            help=f"Show {text}.",
        )(command)
    return command
