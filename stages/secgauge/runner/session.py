"""Asking one model many things, paying only for what the journal lacks."""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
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
from secgauge.runner.estimate import Tally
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
    dry: list[Tally] | None = None
    """If set, nothing is bought, and each system adds a tally of what it had and lacked."""
    find: Callable[[Journal], None] | None = None
    """Adds to a journal the answers that were bought elsewhere."""


@dataclass(frozen=True)
class Answer:
    completion: Completion
    latency_ms: int
    cost_usd: float | None


class Session:
    def __init__(self, settings: Asked, runner: Runner) -> None:
        self.settings, self._runner = settings, runner
        self._recording: Mapping[str, bytes] = {}
        self._journal: Journal | None = None
        if isinstance(settings, Recorded):
            recording = read_export(settings.path)
            if (kind := recording.identity["kind"]) not in kinds(ModelKind).keys() - {"recorded"}:
                raise BadInput(f"{settings.path}, line 1: {kind!r} is no model; check the path")
            self.identity, self._recording = recording.identity, recording.lines
        else:
            assert isinstance(settings, Model)
            self.identity = settings.identity()
            self._journal = Journal(runner.journal, self.identity, runner.find)
        self._system = digest(self.identity)
        self._caller: Caller | None = None
        self._used: dict[str, bytes] = {}
        self.answers: dict[str, Answer] = {}
        """Every distinct answer that was asked for."""
        self._tally = Tally()
        if runner.dry is not None:
            runner.dry.append(self._tally)

    def each(self, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R]:
        """`work` on every item, several at a time. Raises unless all of it was done."""
        progress = Progress(self._runner.title, len(items))
        results: dict[int, R] = {}
        try:
            with self._runner.watch(progress):
                asyncio.run(self._work_through(items, work, results, progress))
        finally:
            if self._journal:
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

    async def ask(
        self, request: Request, repeat: int = 0, attempt: int = 0, follow_ups: int = 0
    ) -> Answer | None:
        """The answer, or None if it is neither stored nor to be bought. Only within `each`.

        `follow_ups` is the most calls that the answer can lead to, for an estimate.
        """
        key = digest([self._system, request.as_json(), repeat, attempt])
        if answer := self._recall(key, request):
            return answer
        journal, caller = self._journal, self._caller
        if journal is None or caller is None:
            self._tally.add_missing(
                key, request, follow_ups, journal.unsearched if journal else None
            )
            return None
        if journal.unsearched:
            caller.halt(journal.unsearched)
        async with journal.claim(key, give_up=caller.halted.is_set):
            if answer := self._recall(key, request):
                return answer
            if caller.halted.is_set():
                raise LeftOpen
            response, completion, latency_ms = await caller.call(request)
            line = encode(key, latency_ms, response)
            journal.append(line)
            return self._keep(key, line, completion, latency_ms)

    def note(self, subject: object, value: Json) -> None:
        """Keep with the answers something that requests are built on, such as a tool's result."""
        key = digest([self._system, subject])
        self._used[key] = line = encode(key, None, value)
        if self._journal and self._runner.dry is None and self._stored_note(key) != line:
            self._journal.append(line)

    def noted(self, subject: object) -> Json | None:
        key = digest([self._system, subject])
        if (line := self._used.get(key) or self._stored_note(key)) is None:
            return None
        self._used[key] = line
        return dict(json.loads(line)["response"])

    def _stored_note(self, key: str) -> bytes | None:
        if self._journal is None:
            return self._recording.get(key)
        # Runs that share their notes go on to send the same requests, and so share those too.
        self._journal.refresh()
        return next(iter(self._journal.versions(key)), None)

    def halt(self, cause: SecgaugeError) -> NoReturn:
        """Leave this item open and start no more calls; those in flight are kept."""
        if self._caller is None:
            raise cause
        self._caller.halt(cause)
        raise LeftOpen

    def _recall(self, key: str, request: Request) -> Answer | None:
        if key in self.answers:
            return self.answers[key]
        if self._journal:
            return self._journal.recall(key, partial(self._read, key, request))
        return self._read(key, request, self._recording[key]) if key in self._recording else None

    def _read(self, key: str, request: Request, line: bytes) -> Answer | None:
        try:
            entry = json.loads(line)
            completion = read_response(self.identity["kind"], entry["response"], request)
        except (ValueError, LookupError, TypeError, Transient):
            # A damaged line, or a server's fault that was stored, is no answer.
            return None
        return self._keep(key, line, completion, entry["latency_ms"])

    def _keep(self, key: str, line: bytes, completion: Completion, latency_ms: int) -> Answer:
        self._used[key] = line
        self._tally.stored[key] = completion.usage
        self.answers[key] = Answer(completion, latency_ms, cost_of(completion, self.settings.price))
        return self.answers[key]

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
