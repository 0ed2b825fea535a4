"""A long-lived process that answers JSON lines. docs/models.md gives the protocol."""

import asyncio
import json
import logging
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Annotated, Any

from pydantic import Field

from secgauge.core.errors import BadInput, ToolFailed
from secgauge.execute.launcher import Printed, last_line, launch
from secgauge.execute.source.settings import OwnCommand
from secgauge.execute.source.site import Site
from secgauge.providers import Send
from secgauge.providers.failures import Transient, read_stop
from secgauge.providers.logprobs import logprobs_by_text
from secgauge.providers.messages import (
    Completion,
    Json,
    Request,
    Stop,
    ToolCall,
    without_unset,
)
from secgauge.providers.reasoning import split_reasoning
from secgauge.providers.settings import Sampled
from secgauge.providers.usage import read_amount, read_tokens

adapter_log = logging.getLogger("secgauge.adapter")


class Command(Sampled, OwnCommand):
    """A program of your own that answers JSON lines."""

    concurrency: Annotated[int, Field(ge=1, le=4096)] = 1
    reads_system: bool | None = None
    """Whether the adapter reads a request's `system`. If not, the first message repeats it."""

    gives_probabilities = True
    main_setting = "command"


SETTINGS = Command


class _Crashed(Transient):
    leaves_open = ToolFailed


class _Process:
    """One run of the adapter. Replies may come in any order."""

    def __init__(self, command: str, site: Site) -> None:
        self._command, self._site = command, site
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._log = Printed(listener=lambda line: adapter_log.info("%s", line))
        self._ids = count(1)
        self.life = asyncio.create_task(self._live())

    async def send(self, message: Json) -> Json:
        number = next(self._ids)
        reply = self._waiting[number] = asyncio.Future[Json]()
        self._outbox.put_nowait(json.dumps({"id": number, **message}).encode() + b"\n")
        either: list[asyncio.Future[Any]] = [reply, self.life]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if reply.done():
            return reply.result()
        ending = "was stopped" if self.life.cancelled() else f"exited with {self.life.result()}"
        raise _Crashed(
            f"`{self._command}` {ending} before it answered. {last_line(self._log.text())}"
        )

    async def _live(self) -> int:
        replies = Printed(0, self._deliver)
        words, site = shlex.split(self._command), self._site
        async with launch(
            words, replies, self._log, site.home, site.environment(os.environ)
        ) as process:

            async def write() -> None:
                while True:
                    process.send(await self._outbox.get())

            writer = asyncio.create_task(write())
            try:
                return await process.wait()
            finally:
                writer.cancel()
                await process.let_finish()

    def _deliver(self, line: str) -> None:
        try:
            reply = json.loads(line)
            self._waiting.pop(reply.pop("id")).set_result(reply)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise BadInput(
                f"`{self._command}` printed a line that is no reply; print one JSON object "
                "a line with the request's `id`, and send all else to standard error"
            ) from None


@asynccontextmanager
async def connect(settings: Command) -> AsyncIterator[Send]:
    options = without_unset(
        temperature=settings.temperature, top_p=settings.top_p, max_tokens=settings.max_tokens
    ) | (settings.extra or {})
    site = await settings.found().site()
    runs = [_Process(settings.command, site)]
    stopped: set[_Process] = set()

    async def send(request: Request) -> Json:
        if runs[-1].life.done() or runs[-1] in stopped:
            runs.append(_Process(settings.command, site))
        run = runs[-1]
        message: Json = request.as_json() | {"options": options}
        if not settings.structured:
            message.pop("schema", None)
        if request.system and not settings.reads_system:
            # An adapter that ignores `system` would measure a skill that its model never saw.
            first = message["messages"][0]
            first["text"] = f"{request.system}\n\n{first['text']}"
        try:
            reply = await run.send(message)
        except asyncio.CancelledError:
            # A request that timed out may have hung the adapter, and all others behind it.
            if run not in stopped:
                stopped.add(run)
                run.life.cancel()
            raise
        if problem := reply.get("error"):
            said = f"`{settings.command}` answered: {problem}"
            raise BadInput(said) if reply.get("fatal") else Transient(said)
        return reply

    with settings.running():
        try:
            yield send
        finally:
            for run in set(runs) - stopped:
                run.life.cancel()
            await asyncio.gather(*(run.life for run in runs), return_exceptions=True)


def read(response: Json) -> Completion:
    if "probabilities" in response:
        response = response | {"text": json.dumps(response["probabilities"])}
    elif response.get("stop", Stop.DONE) != Stop.DONE:
        response = {"text": ""} | response
    text, reasoning = split_reasoning(response["text"], response.get("reasoning"))
    # `stop` may be left out of an answer, but an empty one may hide an error in the adapter.
    stop = read_stop(response.get("stop", Stop.DONE if text else None))
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=stop or Stop.DONE,
        stop_unknown=stop is None,
        tool_calls=[ToolCall(**call) for call in response.get("tool_calls", ())],
        logprobs=[logprobs_by_text(each.items()) for each in response.get("logprobs") or ()],
        usage=read_tokens(**response.get("usage") or {}),
        cost_usd=read_amount(response.get("cost_usd")),
        model=response.get("model"),
    )


async def check(settings: Command) -> str:
    return f"{settings.presence()}; it was not started"
