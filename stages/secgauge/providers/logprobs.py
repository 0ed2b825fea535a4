"""Reading the log probabilities that a server gives for each token."""

import math
from collections import defaultdict
from collections.abc import Iterable

from secgauge.providers.messages import Json

# OpenAI's value for a token with no chance. Others send minus infinity, or null in its place.
_NO_CHANCE = -9999.0
# How far a server's rounding may move one log probability, and how high it may lift their chances.
_ROUNDING = 0.01
_HIGHEST_TOTAL = 1.1


def read_logprobs(positions: list[Json] | None) -> list[dict[str, float]]:
    """For each position of an answer in OpenAI's format, the log probability of each text."""
    return [logprobs_by_text(_candidates(position)) for position in positions or ()]


def _candidates(chosen: Json) -> list[tuple[str, object]]:
    """The likeliest tokens, and the chosen one unless it is among them."""
    if chosen["logprob"] is None:
        raise _invalid("the chosen token has none")
    top = [(each["token"], _checked(each["logprob"])) for each in chosen.get("top_logprobs") or ()]
    text, logprob = chosen["token"], _checked(chosen["logprob"])
    is_listed = text in dict(top) and logprob >= min(value for _, value in top) - _ROUNDING
    return [*top] if is_listed else [*top, (text, logprob)]


def logprobs_by_text(tokens: Iterable[tuple[str, object]]) -> dict[str, float]:
    """One position's log probabilities. Two tokens can have the same text, and then they add up.

    Raises ValueError for values that are no log probabilities. That is the server's fault, so the
    case stays open.
    """
    values: defaultdict[str, list[float]] = defaultdict(list)
    for text, logprob in tokens:
        values[text].append(_checked(logprob))
    total = math.fsum(math.exp(value) for same in values.values() for value in same)
    if total > _HIGHEST_TOTAL:
        raise _invalid(f"the chances of one position add up to {total:.2f}")
    return {text: min(0.0, _log_of_sum(same)) for text, same in values.items()}


def _log_of_sum(logprobs: list[float]) -> float:
    highest = max(logprobs)
    return highest + math.log(math.fsum(math.exp(each - highest) for each in logprobs))


def _checked(logprob: object) -> float:
    if logprob is None:
        return _NO_CHANCE
    # NaN fails the comparison too.
    if isinstance(logprob, int | float) and logprob <= _ROUNDING:
        return max(_NO_CHANCE, logprob)
    raise _invalid(f"one is {logprob!r}")


def _invalid(problem: str) -> ValueError:
    return ValueError(f"its logprobs are invalid: {problem}; if it recurs, set `logprobs` to false")
