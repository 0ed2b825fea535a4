"""Making paid calls: the rate limit, timeouts, retries, and stopping when they cannot help."""

import asyncio
import random
import time
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from secgauge import providers
from secgauge.core.errors import Incomplete, SecgaugeError
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Completion, Json, Request
from secgauge.providers.settings import Model
from secgauge.runner.budget import Budget, cost_of
from secgauge.runner.progress import Progress

if TYPE_CHECKING:
    from tenacity import RetryCallState

_LONGEST_WAIT = 120
_FAILURES_IN_A_ROW = 5


class LeftOpen(Exception):
    """This call has no answer. `Caller.failure` says why."""


class Caller:
    def __init__(
        self, settings: Model, budget: Budget, progress: Progress, closing: AsyncExitStack
    ) -> None:
        self._settings, self._progress, self._closing = settings, progress, closing
        self._send: providers.Send | None = None
        self._connecting = asyncio.Lock()
        self._budget = budget
        self._next_slot = 0.0
        self._failures = 0
        self.halted = asyncio.Event()
        self.failure: SecgaugeError | None = None

    def halt(self, cause: SecgaugeError) -> None:
        """Start no more calls. Those in flight are paid for, so they finish and are kept."""
        if not self.halted.is_set():
            self.failure = cause
            self.halted.set()

    async def call(self, request: Request) -> tuple[Json, Completion, int]:
        """The response, its reading, and the milliseconds that it took."""
        try:
            try:
                result = await self._attempt(request)
            except Transient as first:
                result = await self._retry(request, first)
        except Transient as error:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW or (error.retry_after or 0) > _LONGEST_WAIT:
                self.halt(Incomplete(str(error)))
            self.failure = self.failure or Incomplete(str(error))
            raise LeftOpen from None
        except SecgaugeError as error:
            self.halt(error)
            raise LeftOpen from None
        self._failures = 0
        return result

    async def _retry(self, request: Request, first: Transient) -> tuple[Json, Completion, int]:
        """Apart from the first attempt, to which setting tenacity up would add a fifth."""
        from tenacity import AsyncRetrying, retry_if_exception_type

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=self._give_up,
            wait=_delay,
            sleep=self._pause,
            before_sleep=lambda _: self._progress.retried(),
            reraise=True,
        )
        async for attempt in retrying:
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first
                return await self._attempt(request)
        raise AssertionError

    def _give_up(self, state: "RetryCallState") -> bool:
        return state.attempt_number > self._settings.retries or state.upcoming_sleep > _LONGEST_WAIT

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.halted.wait(), seconds)

    async def _attempt(self, request: Request) -> tuple[Json, Completion, int]:
        settings = self._settings
        send = self._send or await self._connect()
        async with self._budget.reserve(request) as charge:
            await self._wait_for_slot()
            if self.halted.is_set():
                charge[0] = 0.0
                raise LeftOpen
            start = time.perf_counter()
            try:
                async with asyncio.timeout(settings.timeout):
                    response = await send(request)
            except TimeoutError:
                # The server may finish and bill the call, so its worst case stays charged.
                raise Transient(
                    f"no answer within the `timeout` of {settings.timeout:g} s"
                ) from None
            except Transient:
                charge[0] = 0.0
                raise
            latency_ms = round((time.perf_counter() - start) * 1000)
            completion = _read(settings.kind, response)
            if (cost := cost_of(completion, settings.price)) is not None:
                charge[0] = cost
        self._progress.called(cost)
        return response, completion, latency_ms

    async def _connect(self) -> providers.Send:
        async with self._connecting:
            if self._send is None:
                connection = providers.provider(self._settings.kind).connect(self._settings)
                self._send = await self._closing.enter_async_context(connection)
            return self._send

    async def _wait_for_slot(self) -> None:
        if per_minute := self._settings.requests_per_minute:
            now = time.monotonic()
            slot = max(now, self._next_slot)
            self._next_slot = slot + 60 / per_minute
            await self._pause(slot - now)


def _read(kind: str, response: Json) -> Completion:
    try:
        return providers.read(kind, response)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise Transient(f"the response is not in the shape of `{kind}` ({error!r})") from None


def _delay(state: "RetryCallState") -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, Transient) and error.retry_after is not None:
        return max(0.0, error.retry_after)
    return float(min(30, 0.25 * 2 ** (state.attempt_number - 1))) * random.uniform(0.75, 1.25)
