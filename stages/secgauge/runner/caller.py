"""Making paid calls: the rate limit, timeouts, retries, and stopping when they cannot help."""

import asyncio
import json
import random
import re
import time
from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING

from secgauge import providers
from secgauge.core.errors import BadInput, SecgaugeError
from secgauge.core.status import Status
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Completion, Json, Request
from secgauge.providers.settings import Model
from secgauge.runner.budget import Budget
from secgauge.runner.costs import cost_of, with_bill
from secgauge.runner.replies import Answer, read_reply
from secgauge.runner.work import LeftOpen, Work

if TYPE_CHECKING:
    from tenacity import RetryCallState

_LONGEST_WAIT = 120
_FAILURES_IN_A_ROW = 5
_MOST_TIMEOUTS = 2


class _TimedOut(Transient):
    """The server may still finish this call and bill it."""


class Caller:
    """Calls one model for as long as one loop of `work` lasts."""

    def __init__(self, settings: Model, work: Work) -> None:
        self._settings, self._work, self._progress = settings, work, work.progress
        self._budget = Budget(settings, work.runner.spending)
        self._send: providers.Send | None = None
        self._connecting = asyncio.Lock()
        self._next_slot = 0.0
        self._failures = 0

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
                self._work.stop(error.leaves_open(str(error)))
            raise error.leaves_open(str(error)) from None
        except SecgaugeError as error:
            self._work.stop(error)
        self._failures = 0
        return result

    async def _retry(self, request: Request, first: Transient) -> tuple[Json, Completion, int]:
        """Retry a failed call. The first attempt skips tenacity, which adds 20% to its CPU time."""
        from tenacity import AsyncRetrying, retry_if_exception

        timeouts = 0

        def worth_retrying(error: BaseException) -> bool:
            nonlocal timeouts
            if isinstance(error, _TimedOut):
                timeouts += 1
            return isinstance(error, Transient) and timeouts < _MOST_TIMEOUTS

        retrying = AsyncRetrying(
            retry=retry_if_exception(worth_retrying),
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
            await asyncio.wait_for(self._work.halted.wait(), seconds)

    async def _attempt(self, request: Request) -> tuple[Json, Completion, int]:
        settings = self._settings
        send = self._send or await self._connect()
        async with self._budget.reserve(request) as charge:
            await self._wait_for_slot()
            if self._work.halted.is_set():
                charge[0] = 0.0
                raise LeftOpen
            start = time.perf_counter()
            try:
                async with asyncio.timeout(settings.seconds_for_call()):
                    response = await send(request)
            except TimeoutError:
                # The server may finish and bill the call, so its worst case stays charged.
                self._progress.lost(self._budget.worst_case(request))
                raise _TimedOut(
                    f"no answer within the `timeout` of {settings.seconds_for_call():g} s"
                ) from None
            except Transient:
                charge[0] = 0.0
                raise
            latency_ms = round((time.perf_counter() - start) * 1000)
            try:
                completion = read_response(settings.kind, response, request)
            except Transient:
                self._progress.lost(self._budget.worst_case(request))
                raise
            response = with_bill(response, completion, settings)
            cost = cost_of(completion, settings.price, response)
            self._budget.observe(completion.usage, cost)
            if cost is not None:
                charge[0] = cost
        self._progress.called(cost)
        return response, completion, latency_ms

    async def _connect(self) -> providers.Send:
        async with self._connecting:
            if self._send is None:
                connection = providers.provider(self._settings.kind).connect(self._settings)
                if not isinstance(connection, AbstractAsyncContextManager):
                    kind = self._settings.kind
                    raise BadInput(f"the plug-in {kind}: `connect` needs @asynccontextmanager")
                self._send = await self._work.closing.enter_async_context(connection)
            return self._send

    async def _wait_for_slot(self) -> None:
        if per_minute := self._settings.requests_per_minute:
            now = time.monotonic()
            slot = max(now, self._next_slot)
            self._next_slot = slot + 60 / per_minute
            await self._pause(slot - now)


def read_response(kind: str, response: Json, request: Request) -> Completion:
    """Read a response, fresh or stored. Raises `Transient` if it shows a fault and no result.

    This adds the one check that a provider cannot make: that an answer whose stop reason is
    unknown can be parsed.
    """
    completion = providers.read(kind, response, request)
    if completion.stop_unknown and not _is_whole(completion, request):
        raise Transient("the answer cannot be parsed, and its stop reason is missing or unknown")
    return completion


def _is_whole(completion: Completion, request: Request) -> bool:
    if keys := (request.schema or {}).get("properties") or request.questions:
        return read_reply(Answer(completion, 0, None), keys)[0] is Status.OK
    try:
        for call in completion.tool_calls:
            json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        return False
    # Prose has no form to check, except that it closes each block of code.
    return len(re.findall(r"^[ \t]*```[^`\n]*`*$", completion.text, re.MULTILINE)) % 2 == 0


def _delay(state: "RetryCallState") -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, Transient) and error.retry_after is not None:
        return max(0.0, error.retry_after)
    return float(min(30, 0.25 * 2 ** (state.attempt_number - 1))) * random.uniform(0.75, 1.25)
