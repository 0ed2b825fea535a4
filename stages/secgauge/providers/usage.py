"""Reading a response's token counts and cost. An impossible figure is unknown, not a number."""

from typing import Any

from secgauge.providers.messages import Usage

_MORE_THAN_ANY_CALL = 10**9


def read_amount(value: Any) -> float | None:
    """A count of tokens or dollars. None if it is missing or no call could have it."""
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < _MORE_THAN_ANY_CALL else None


def read_tokens(
    input: Any = None, output: Any = None, cache_read: Any = 0, cache_write: Any = 0
) -> Usage | None:
    amounts = [read_amount(each) for each in (input, output, cache_read or 0, cache_write or 0)]
    counts = [int(amount) for amount in amounts if amount is not None]
    return Usage(*counts) if len(counts) == len(amounts) else None
