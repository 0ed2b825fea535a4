"""The failures that a user is told about, each with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class SecgaugeError(Exception):
    """A failure whose message names the cause and the remedy."""

    exit_code: int


class GateFailed(SecgaugeError):
    """`secgauge check` found what it is there to find."""

    exit_code = 1


class BadInput(SecgaugeError):
    """A file or a setting is wrong, and running again will not help."""

    exit_code = 2


class Incomplete(SecgaugeError):
    """Some cases are still open, and the same command resumes them."""

    exit_code = 3


class ToolFailed(Incomplete):
    """The program that is being measured crashed, hung or gave no report."""


class BatchUnderWay(Incomplete):
    """A batch is submitted, and the run was told not to wait for it."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a word that is not among `choices`."""
    known = sorted(set(choices))
    if close := get_close_matches(word.lower(), known, n=1, cutoff=0.7):
        return f"did you mean {close[0]!r}?"
    more = ", ..." if len(known) > 40 else ""
    return f"use one of: {', '.join(known[:40])}{more}" if known else "remove it"
