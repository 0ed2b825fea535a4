"""Doing one system's work on many items, and doing nothing twice that was paid for.

Model calls, judges' votes, audits and scans all go through this one loop and this one journal.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn, TypeVar

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, Incomplete, SecgaugeError
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Json, Request
from secgauge.runner.budget import Spending
from secgauge.runner.estimate import Tally
from secgauge.runner.journal import Export, Journal, encode
from secgauge.runner.keeping import offer, offer_to_keep
from secgauge.runner.progress import Progress, Watch

T = TypeVar("T")
R = TypeVar("R")
_CAUSES_SHOWN = 10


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
    pay_again: bool = False
    """Whether to buy answers that were paid for before, and cannot be used here."""


class LeftOpen(Exception):
    """This item was not done, because the work as a whole has been halted."""


class Deferred(Exception):
    """This item needs an answer that comes in a batch, and is done again once that is in."""


class Work:
    """The work of the system with this identity, on one dataset.

    `paid` work is kept in the journal. With a `recording`, nothing is done but to read that.
    """

    def __init__(
        self, runner: Runner, identity: Json, paid: bool = False, recording: Export | None = None
    ) -> None:
        self.runner, self.identity, self.system = runner, identity, digest(identity)
        self._journal = Journal(runner.journal, identity, runner.find) if paid else None
        self._recording = recording
        self.earlier: dict[str, Json] = {}
        """For a program: the identities that it had before its source counted."""
        self._used: dict[str, bytes] = {}
        self._tally = Tally()
        if runner.dry is not None and paid:
            runner.dry.append(self._tally)

    def each(
        self,
        items: Sequence[T],
        work: Callable[[T], Awaitable[R]],
        at_once: int = 1,
        named: bool = False,
        fetch_deferred: Callable[[], Awaitable[None]] | None = None,
    ) -> list[R]:
        """Do `work` on every item, `at_once` at a time. Raises unless all of it was done.

        An item that raises `Incomplete` stays open and stops no other; the error names it if the
        items are `named`. Any other error halts the work. Items that raise `Deferred` are done
        again, after one call of `fetch_deferred` for all of them.
        """
        self.progress, self.closing = Progress(self.runner.title, len(items)), AsyncExitStack()
        self.halted, self._halted_by = asyncio.Event(), list[SecgaugeError]()
        results: dict[int, R] = {}
        failures: dict[str, SecgaugeError] = {}
        deferred: list[tuple[int, T]] = []

        async def worker(queue: Iterator[tuple[int, T]]) -> None:
            for index, item in queue:
                try:
                    results[index] = await work(item)
                    self.progress.done += 1
                except Incomplete as error:
                    failures[f"{item}: {error}" if named else str(error)] = error
                except SecgaugeError as error:
                    self.halt(error)
                except Deferred:
                    deferred.append((index, item))
                except LeftOpen:
                    pass

        async def workers() -> None:
            async with self.closing:
                queue: Iterator[tuple[int, T]] = enumerate(items)
                while True:
                    await asyncio.gather(*(worker(queue) for _ in range(min(at_once, len(items)))))
                    if not (deferred and fetch_deferred) or self.halted.is_set():
                        return
                    await fetch_deferred()
                    queue = iter(deferred.copy())
                    deferred.clear()

        try:
            with self.runner.watch(self.progress):
                asyncio.run(workers())
        finally:
            if self._journal:
                self._journal.close()
        if len(results) == len(items):
            return [results[index] for index in range(len(items))]
        if self._halted_by:
            failures = {str(self._halted_by[0]): self._halted_by[0]}
        first = next(iter(failures.values()))
        if not isinstance(first, Incomplete) or not (self._journal or named):
            raise first
        causes = "; ".join(sorted(failures)[:_CAUSES_SHOWN] if named else list(failures)[:1])
        raise type(first)(f"{len(items) - len(results)} of {len(items)} are open: {causes}")

    def halt(self, cause: SecgaugeError) -> None:
        """Start nothing more. What is under way may be paid for, so it finishes and is kept."""
        self._halted_by.append(cause)
        self.halted.set()

    def stop(self, cause: SecgaugeError) -> NoReturn:
        """Halt the work, and leave the present item open."""
        self.halt(cause)
        raise LeftOpen

    async def once(
        self,
        key: str,
        read: Callable[[Json], R | None],
        make: Callable[[], Awaitable[tuple[Json, int | None, R]]],
        request: Request | None = None,
        follow_ups: int = 0,
    ) -> R | None:
        """The stored result, or else a new one. None if a recording or a dry run lacks it.

        `read` makes the result of a stored entry. `make` gives a response to store, the
        milliseconds that it took, and its result. `request` and `follow_ups` are for estimates.
        """
        if (result := self.recall(key, read)) is not None or self._recording:
            return result
        journal = self._journal
        if journal and self.runner.dry is not None:
            self._tally.add_missing(key, request, follow_ups, journal.unsearched)
            return None
        if journal and (obstacle := self.runner.forbid or journal.unsearched or self._offer):
            self.stop(obstacle)
        if journal and not self.runner.pay_again and journal.has_only_receipt(key):
            self.stop(
                BadInput(
                    "these answers were bought before on private data, whose responses are never "
                    f"pushed and are not here; copy {self.runner.journal} from whoever ran it, "
                    "or set SECGAUGE_PAY_AGAIN=1 to buy them again"
                )
            )
        async with journal.claim(key, self.halted.is_set) if journal else nullcontext():
            if (result := self.recall(key, read)) is not None:
                return result
            if self.halted.is_set():
                raise LeftOpen
            response, latency_ms, result = await make()
            self._used[key] = line = encode(key, latency_ms, response)
            if journal:
                journal.append(line)
            return result

    @cached_property
    def _offer(self) -> SecgaugeError | None:
        if not self.earlier or (self._journal and self._journal.has_results()):
            return None
        runner = self.runner
        return offer_to_keep(self.earlier, runner.journal, runner.find, runner.pay_again)

    def recall(self, key: str, read: Callable[[Json], R | None]) -> R | None:
        if self._journal:
            return self._journal.recall(key, partial(self._read, key, read))
        line = self._recording and self._recording.lines.get(key)
        return self._read(key, read, line) if line else None

    def _read(self, key: str, read: Callable[[Json], R | None], line: bytes) -> R | None:
        try:
            result = read(json.loads(line))
        except (ValueError, LookupError, TypeError, Transient):
            # A damaged line, or a server's fault that was stored, is no answer.
            return None
        if result is None:
            return None
        self._used[key] = line
        self._tally.stored.setdefault(key, None)
        return result

    def note(self, subject: object, value: Json) -> None:
        """Keep with the answers something that requests are built on, such as a tool's result."""
        key = digest([self.system, subject])
        self._used[key] = line = encode(key, None, value)
        if self._journal and self.runner.dry is None and self._stored_note(key) != line:
            self._journal.append(line)

    def noted(self, subject: object) -> Json | None:
        key = digest([self.system, subject])
        if (line := self._used.get(key) or self._stored_note(key)) is None:
            return None
        self._used[key] = line
        return dict(json.loads(line)["response"])

    def offer_to_keep_notes(self, earlier: dict[str, object]) -> None:
        """Buy nothing unasked if a model's tool was noted under one of its `earlier` subjects."""
        for line, subject in earlier.items():
            given_up = digest([self.system, "given up", subject])
            if not self._journal or self._journal.versions(given_up):
                continue
            if self._journal.recall(digest([self.system, subject]), bytes):
                if not self.runner.pay_again:
                    raise offer(line, "the settings of `tool`")
                if self.runner.dry is None:
                    self._journal.append(encode(given_up, None, {}))

    def _stored_note(self, key: str) -> bytes | None:
        if self._journal is None:
            return self._recording.lines.get(key) if self._recording else None
        # Runs that share their notes go on to send the same requests, and so share those too.
        self._journal.refresh()
        return next(iter(self._journal.versions(key)), None)

    def export(self) -> bytes | None:
        """The responses that were used, to be shared. A recording is already its own export."""
        return None if self._recording else bytes(Export(self.identity, self._used))
