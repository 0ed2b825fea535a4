"""Asking one model many things, paying only for what the journal lacks."""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, TypeVar

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, Incomplete, SecgaugeError
from secgauge.core.settings import kinds
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Completion, Json, Request, storable
from secgauge.providers.settings import Asked, Model, ModelKind, Recorded
from secgauge.runner.budget import Budget, Spending, cost_of
from secgauge.runner.caller import Caller, LeftOpen, read_response
from secgauge.runner.journal import Export, Journal, encode, read_export
from secgauge.runner.progress import Progress, Watch

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Runner:
    """Where responses are kept, and on what terms new ones may be bought."""

    journal: Path
    title: str = ""
    watch: Watch = field(default=lambda _: nullcontext())
    spending: Spending = field(default_factory=Spending)
    forbid: SecgaugeError | None = None
    """Raised in place of any paid call."""
    dry: list["Session"] | None = None
    """If set, nothing is bought, and each session is added here to show what it lacked."""


@dataclass(frozen=True)
class Answer:
    completion: Completion
    latency_ms: int
    cost_usd: float | None


class Session:
    def __init__(self, settings: Asked, runner: Runner) -> None:
        self.settings, self._runner = settings, runner
        if isinstance(settings, Recorded):
            recording = read_export(settings.path)
            if (kind := recording.identity["kind"]) not in kinds(ModelKind).keys() - {"recorded"}:
                raise BadInput(f"{settings.path}, line 1: {kind!r} is no model; check the path")
            self.identity, self._stored = recording.identity, recording.lines
        else:
            assert isinstance(settings, Model)
            self.identity = settings.identity()
            self._stored = Journal(runner.journal, self.identity).load()
        self._system = digest(self.identity)
        self._journal = Journal(runner.journal, self.identity)
        self._caller: Caller | None = None
        self._used: dict[str, bytes] = {}
        self._in_flight: dict[str, asyncio.Event] = {}
        self.answers: dict[str, Answer] = {}
        """Every distinct answer that was asked for."""
        self.lacking: dict[str, Request] = {}
        """What a recording or a dry run could not answer."""
        if runner.dry is not None:
            runner.dry.append(self)

    def each(self, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R]:
        """`work` on every item, several at a time. Raises unless all of it was done."""
        progress = Progress(self._runner.title, len(items))
        results: dict[int, R] = {}
        try:
            with self._runner.watch(progress):
                asyncio.run(self._work_through(items, work, results, progress))
        finally:
            self._journal.close()
        if len(results) < len(items):
            assert self._caller
            cause = self._caller.failure
            if not isinstance(cause, Incomplete):
                raise cause or AssertionError
            raise Incomplete(f"{len(items) - len(results)} of {len(items)} are open: {cause}")
        return [results[index] for index in range(len(items))]

    async def _work_through(
        self,
        items: Sequence[T],
        work: Callable[[T], Awaitable[R]],
        results: dict[int, R],
        progress: Progress,
    ) -> None:
        queue = iter(enumerate(items))

        async def worker() -> None:
            for index, item in queue:
                with suppress(LeftOpen):
                    results[index] = await work(item)
                    progress.done += 1

        async with AsyncExitStack() as closing:
            workers = 1
            if isinstance(self.settings, Model) and self._runner.dry is None:
                budget = Budget(self.settings, self._runner.spending)
                self._caller = Caller(self.settings, budget, progress, closing)
                workers = min(self.settings.concurrency, len(items))
                if self._runner.forbid:
                    self._caller.halt(self._runner.forbid)
            await asyncio.gather(*(worker() for _ in range(workers)))

    async def ask(self, request: Request, repeat: int = 0, attempt: int = 0) -> Answer | None:
        """The answer, or None if it is neither stored nor to be bought. Only within `each`."""
        key = digest([self._system, request.as_json(), repeat, attempt])
        while key in self._in_flight:
            await self._in_flight[key].wait()
        if key in self.answers or self._recall(key, request):
            return self.answers[key]
        if self._caller is None:
            self.lacking[key] = request
            return None
        if self._caller.halted.is_set():
            raise LeftOpen
        self._in_flight[key] = asyncio.Event()
        try:
            response, completion, latency_ms = await self._caller.call(request)
            line = encode(key, latency_ms, response)
            self._journal.append(line)
            self._keep(key, line, completion, latency_ms)
        finally:
            self._in_flight.pop(key).set()
        return self.answers[key]

    def note(self, subject: object, value: Json) -> None:
        """Keep with the answers something that requests are built on, such as a tool's result."""
        key = digest([self._system, subject])
        self._used[key] = line = encode(key, None, value)
        if self._runner.dry is None and self._stored.get(key) != line:
            self._journal.append(line)

    def noted(self, subject: object) -> Json | None:
        key = digest([self._system, subject])
        if (line := self._used.get(key) or self._stored.get(key)) is None:
            return None
        self._used[key] = line
        return dict(json.loads(line)["response"])

    def halt(self, cause: SecgaugeError) -> NoReturn:
        """Leave this item open and start no more calls; those in flight are kept."""
        if self._caller is None:
            raise cause
        self._caller.halt(cause)
        raise LeftOpen

    def _recall(self, key: str, request: Request) -> bool:
        if key not in self._stored:
            return False
        try:
            entry = json.loads(self._stored[key])
            completion = read_response(self.identity["kind"], entry["response"], request)
        except (ValueError, LookupError, TypeError, Transient):
            # A damaged line, or a fault that was once stored as a result, is no answer.
            return False
        self._keep(key, self._stored[key], completion, entry["latency_ms"])
        return True

    def _keep(self, key: str, line: bytes, completion: Completion, latency_ms: int) -> None:
        self._used[key] = line
        self.answers[key] = Answer(completion, latency_ms, cost_of(completion, self.settings.price))

    def export(self) -> bytes | None:
        """The responses that were used, to be shared. A recording is already its own export."""
        if isinstance(self.settings, Recorded):
            return None
        return bytes(Export(self.identity, self._used))

    def version(self) -> str:
        """The system's part of a signature: its kind, who answered, and its settings' digest."""
        names = {str(answer.completion.model or "") for answer in self.answers.values()} - {""}
        model = storable("+".join(sorted(names)) or self.identity.get("model", ""))
        # A local server may name its model by the path of the weights.
        if model.startswith("/"):
            model = Path(model).name
        return f"{self.identity['kind']}{':' if model else ''}{model}@{short(self._system)}"

    @property
    def mock(self) -> bool:
        return bool(self.identity["kind"] == "mock")

    def cost_usd(self) -> float | None:
        """What the answers that were used cost when they were bought, each counted once."""
        costs = [answer.cost_usd for answer in self.answers.values()]
        return None if None in costs else math.fsum(filter(None, costs))
