"""Majority votes of a model judge, on any scale whose levels are ordered."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from secgauge.core.status import Status
from secgauge.providers.messages import Json, Request
from secgauge.runner.replies import read_reply
from secgauge.runner.session import Session

ATTEMPTS = 3

verbose = logging.getLogger("secgauge.verbose")


@dataclass(frozen=True)
class Opinion:
    level: int
    reason: str = ""


Vote = Mapping[str, Opinion]
"""One reply's opinion of each thing judged. What it leaves out is at level 0."""


@dataclass(frozen=True)
class Ballot:
    request: Request
    things: Collection[str]
    top_level: int
    read: Callable[[Json], Vote | None]
    """Gives None for a reply that is unusable."""
    title: str = ""


def majority(levels: Sequence[int]) -> int:
    """The highest level that more than half of the votes reach."""
    return sorted(levels, reverse=True)[len(levels) // 2]


def decided(levels: Sequence[int], iterations: int, top_level: int) -> int | None:
    """The majority of `iterations` votes, once those not yet cast cannot change it."""
    left = iterations - len(levels)
    low, high = (majority([*levels, *[level] * left]) for level in (0, top_level))
    return low if low == high else None


async def poll(session: Session, ballot: Ballot, iterations: int) -> Vote | None:
    """The majority's opinions, or None if unusable votes leave one of them undecided."""
    votes: list[Vote] = []
    for number in range(iterations):
        vote = await _cast(session, ballot, number)
        said = [f"{name} at {it.level} ({it.reason})" for name, it in (vote or {}).items()]
        cast = "unusable" if vote is None else ", ".join(said) or "all at 0"
        verbose.info("%s | vote %d: %s", ballot.title, number + 1, cast)
        if vote is None:
            continue
        votes.append(vote)
        outcome = {}
        for thing in ballot.things:
            opinions = [each.get(thing, Opinion(0)) for each in votes]
            level = decided([each.level for each in opinions], iterations, ballot.top_level)
            if level is None:
                break
            outcome[thing] = next(each for each in opinions if each.level == level)
        else:
            return outcome
    return None


async def _cast(session: Session, ballot: Ballot, number: int) -> Vote | None:
    keys = (ballot.request.schema or {})["properties"]
    for attempt in range(ATTEMPTS):
        answer = await session.ask(
            ballot.request, number, attempt, follow_ups=ATTEMPTS - 1 - attempt
        )
        status, reply = read_reply(answer, keys)
        if status in (Status.UNRECORDED, Status.TOO_LONG):
            break
        if status is Status.OK and (vote := ballot.read(reply)) is not None:
            return vote
    return None
