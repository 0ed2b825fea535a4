"""A running count of one session's work, for the command line to display."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass


@dataclass
class Progress:
    title: str
    total: int
    done: int = 0
    calls: int = 0
    retries: int = 0
    spent_usd: float | None = None
    lost_calls: int = 0
    """Calls that may be billed though they gave no answer, such as those that timed out."""
    lost_usd: float | None = None
    """The most that those can cost, if that is known."""

    def called(self, cost_usd: float | None) -> None:
        self.calls += 1
        if cost_usd is not None:
            self.spent_usd = (self.spent_usd or 0.0) + cost_usd

    def lost(self, worst_case_usd: float | None) -> None:
        self.lost_calls += 1
        if worst_case_usd is not None:
            self.lost_usd = (self.lost_usd or 0.0) + worst_case_usd

    def retried(self) -> None:
        self.retries += 1


Watch = Callable[[Progress], AbstractContextManager[object]]
"""Displays a `Progress` for as long as the context lasts."""
