"""Keeping one run's spending under its limit."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from secgauge.core.errors import Incomplete
from secgauge.providers.messages import Request, Usage
from secgauge.providers.settings import Model
from secgauge.runner.costs import price_of

_TEMPLATE_TOKENS = 64
# Without `max_tokens`: the output that is assumed before any answer, and the least after one.
_FIRST_OUTPUT, _LEAST_OUTPUT = 4096, 1024


def request_bytes(request: Request) -> int:
    return len(json.dumps(request.as_json(), ensure_ascii=False).encode(errors="replace"))


@dataclass
class Spending:
    """What a run has spent so far, on all its datasets."""

    usd: float = 0.0
    cap: float | None = None
    """A limit on all of a command's paid work together."""
    limit_name: str | None = None
    """What an error calls the limit, if the command has one of its own."""
    batches: dict[str, float] = field(default_factory=dict)
    """The part of `usd` that each batch accounts for."""

    def check_cap(self) -> None:
        """Call this before work whose cost is known only afterwards, such as an audit."""
        if self.cap is not None and self.usd >= self.cap:
            raise Incomplete(f"the budget of ${self.cap:g} is spent (${self.usd:.4f})")


class Budget:
    """Sets aside the most that a call can cost before it starts, to stay under the limit.

    Some servers bill reasoning beyond `max_tokens`. So the first call goes alone, and the longest
    output so far takes the place of `max_tokens` if it is longer. Without `max_tokens`, twice the
    longest output stands for it. Without a price, the dearest call so far is set aside.
    """

    def __init__(self, settings: Model, spending: Spending) -> None:
        settings.check_budget()
        self._settings, self._spending = settings, spending
        self._in_flight: list[float] = []
        self._settled = asyncio.Condition()
        self._longest_output: int | None = None
        self._dearest_usd = 0.0

    def observe(self, usage: Usage | None, cost_usd: float | None) -> None:
        """Take note of an answered call."""
        self._longest_output = max(self._longest_output or 0, usage.output if usage else 0)
        self._dearest_usd = max(self._dearest_usd, cost_usd or 0.0)

    def worst_case(self, request: Request, in_batch: bool = False) -> float | None:
        """The most that a call can cost. None without a price."""
        # No token is shorter than a byte.
        tokens = request_bytes(request) + _TEMPLATE_TOKENS
        if (price := self._settings.price_for(tokens)) is None:
            return None
        usages = (Usage(tokens, self._most_output(), 0, written) for written in (0, tokens))
        return max(price_of(usage, price, in_batch) for usage in usages)

    def _most_output(self) -> int:
        if limit := self._settings.output_limit():
            return max(limit, self._longest_output or 0)
        if self._longest_output is None:
            return _FIRST_OUTPUT
        return max(_LEAST_OUTPUT, 2 * self._longest_output)

    def _to_set_aside(self, request: Request, in_batch: bool = False) -> float:
        most = self.worst_case(request, in_batch)
        return self._dearest_usd if most is None else most

    def has_room(self, usd: float) -> bool:
        limit = self._settings.budget_usd
        return limit is None or self._spending.usd + sum(self._in_flight) + usd <= limit

    def exhausted(self, request: Request, in_batch: bool = False) -> Incomplete:
        """The error for a request that does not fit."""
        limit = self._settings.budget_usd
        name = "the CI's budget" if limit == self._spending.cap else "`budget_usd`"
        name = self._spending.limit_name or name
        return Incomplete(
            f"another call could pass {name} (${self._spending.usd:.4f} of ${limit:g} is spent, "
            f"and the next may cost ${self._to_set_aside(request, in_batch):.4f})"
        )

    def hold(self, batch: str, usd: float) -> None:
        """Count a batch at this amount from now on: its worst case, and later what it cost."""
        self._spending.usd += usd - self._spending.batches.get(batch, 0.0)
        self._spending.batches[batch] = usd

    @asynccontextmanager
    async def reserve(self, request: Request) -> AsyncIterator[list[float]]:
        """Yields the charge, at first the worst case, for the caller to replace by the real one."""
        if self._settings.budget_usd is None:
            yield [0.0]
            return
        async with self._settled:
            while True:
                most = self._to_set_aside(request)
                awaits_first = self._in_flight and self._longest_output is None
                if self.has_room(most) and not awaits_first:
                    break
                if not self._in_flight:
                    raise self.exhausted(request)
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
