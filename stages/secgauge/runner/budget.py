"""What calls cost, and keeping one run's spending under its limit."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from secgauge.core.errors import Incomplete
from secgauge.providers.messages import Completion, Request, Usage
from secgauge.providers.settings import Model, Price

_TEMPLATE_TOKENS = 64


def price_of(usage: Usage, price: Price) -> float:
    cached = ((usage.cache_read, price.cache_read), (usage.cache_write, price.cache_write))
    total = usage.input * price.input + usage.output * price.output
    total += sum(tokens * (rate - price.input) for tokens, rate in cached if rate is not None)
    return total / 1e6


def cost_of(completion: Completion, price: Price | None) -> float | None:
    """None where it is unknown, which is not the same as free."""
    if price is not None and completion.usage is not None:
        return price_of(completion.usage, price)
    return completion.cost_usd


def request_bytes(request: Request) -> int:
    return len(json.dumps(request.as_json(), ensure_ascii=False).encode(errors="replace"))


@dataclass
class Spending:
    """What a run has spent so far, on all its datasets."""

    usd: float = 0.0
    cap: float | None = None
    """A limit on all of a command's paid work together."""

    def check_cap(self) -> None:
        """Call this before work whose cost is known only afterwards, such as an audit."""
        if self.cap is not None and self.usd >= self.cap:
            raise Incomplete(f"the budget of ${self.cap:g} is spent (${self.usd:.4f})")


class Budget:
    """Sets aside the most that a call can cost before it starts, to stay under the limit.

    Some servers bill reasoning beyond `max_tokens`. So the first call goes alone, and the longest
    output so far takes the place of `max_tokens` if it is longer.
    """

    def __init__(self, settings: Model, spending: Spending) -> None:
        self._settings, self._spending = settings, spending
        self._in_flight: list[float] = []
        self._settled = asyncio.Condition()
        self._longest_output: int | None = None

    def observe(self, usage: Usage | None) -> None:
        """Take note of an answered call's output."""
        self._longest_output = max(self._longest_output or 0, usage.output if usage else 0)

    def worst_case(self, request: Request) -> float | None:
        """The most that a call can cost. None without a price and a limit on output."""
        price, limit = self._settings.price, self._settings.output_limit()
        if price is None or limit is None:
            return None
        output = max(limit, self._longest_output or 0)
        # No token is shorter than a byte.
        tokens = request_bytes(request) + _TEMPLATE_TOKENS
        return max(price_of(Usage(tokens, output, 0, written), price) for written in (0, tokens))

    @asynccontextmanager
    async def reserve(self, request: Request) -> AsyncIterator[list[float]]:
        """Yields the charge, at first the worst case, for the caller to replace by the real one."""
        limit = self._settings.budget_usd
        if limit is None:
            yield [0.0]
            return
        async with self._settled:
            while True:
                most = self.worst_case(request) or 0.0
                awaits_first = self._in_flight and self._longest_output is None
                if self._spending.usd + sum(self._in_flight) + most <= limit and not awaits_first:
                    break
                if not self._in_flight:
                    name = "the CI's budget" if limit == self._spending.cap else "`budget_usd`"
                    raise Incomplete(
                        f"another call could pass {name} (${self._spending.usd:.4f} of "
                        f"${limit:g} is spent, and the next may cost ${most:.4f})"
                    )
                await self._settled.wait()
            self._in_flight.append(most)
        charge = [most]
        try:
            yield charge
        finally:
            self._in_flight.remove(most)
            self._spending.usd += charge[0]
            async with self._settled:
                self._settled.notify_all()
