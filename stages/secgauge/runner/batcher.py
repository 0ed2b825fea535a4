"""Buying answers in batches: submitting each once, waiting, and storing the results."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import cast

from secgauge import providers
from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, BatchUnderWay, Incomplete, SecgaugeError
from secgauge.providers.batches import Batch, BatchApi, BatchProvider, Result
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Json, Request
from secgauge.providers.served import Batchable
from secgauge.runner.budget import Budget
from secgauge.runner.caller import read_response
from secgauge.runner.costs import cost_of, with_bill
from secgauge.runner.journal import Journal, encode
from secgauge.runner.submissions import Submission, Submissions
from secgauge.runner.work import Work

# Within the limits of both vendors.
_MOST_REQUESTS, _MOST_BYTES = 50_000, 100_000_000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0
_SECONDS_TO_APPEAR = 30.0
"""How long a vendor is given to list a batch whose submission it never confirmed."""
_CLOCKS_MAY_DIFFER = 24 * 3600
_RECORDS_LOCK = digest("batches")

log = logging.getLogger(__name__)


class Batcher:
    """Collects the requests that one loop of `work` lacks, and gets them into the journal."""

    def __init__(self, settings: Batchable, work: Work, journal: Journal) -> None:
        self._settings, self._work, self._journal = settings, work, journal
        self._records = Submissions(journal.folder / "batches")
        self._budget = Budget(settings, work.runner.spending)
        self._under_way = {key for each in self._records.read() for key in each.keys}
        self._wanted: dict[str, Request] = {}
        self._versions: dict[str, int] = {}
        """How many lines, all unusable, the journal had for each wanted key."""
        self._left_open: dict[str, SecgaugeError] = {}
        self._unconfirmed_since: dict[str, float] = {}
        self._not_ours: set[tuple[str, str]] = set()
        self._failures = 0

    def takes(self, key: str) -> bool:
        """Whether the answer comes from a batch. A submitted one does, even without `batch`."""
        return self._settings.batch or key in self._under_way

    def want(self, key: str, request: Request) -> None:
        """Have the next `fetch` get this answer. Raises if an earlier one left it open."""
        if key in self._left_open:
            raise self._left_open[key]
        self._wanted[key], self._versions[key] = request, len(self._journal.versions(key))

    async def fetch(self) -> None:
        """Store each wanted answer, or else note why it stays open."""
        provider = cast(BatchProvider, providers.provider(self._settings.kind))
        try:
            async with provider.batches(self._settings) as api:
                await self._follow(api)
        except SecgaugeError as error:
            self._left_open |= dict.fromkeys(self._wanted, error)
            self._wanted.clear()

    async def _follow(self, api: BatchApi) -> None:
        pause = _FIRST_PAUSE
        while True:
            try:
                async with self._journal.claim(_RECORDS_LOCK):
                    waiting = await self._step(api)
            except Transient as error:
                self._failures += 1
                if self._failures > self._settings.retries:
                    raise Incomplete(str(error)) from None
                self._work.progress.retried()
            else:
                if not self._wanted:
                    return
                if not self._settings.batch_wait and all(it.batch_id for it in waiting):
                    names = ", ".join(str(it.batch_id) for it in waiting)
                    raise BatchUnderWay(f"the batch {names} is under way; collect it later")
                if not self._settings.batch_wait and any(map(self._is_overdue, waiting)):
                    raise Incomplete(
                        "a batch that may be ours is under way; run the same command later"
                    )
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    async def _step(self, api: BatchApi) -> list[Submission]:
        """Collect what has ended and submit what is missing. Gives the batches still under way."""
        for key in list(self._wanted):
            if len(self._journal.versions(key)) > self._versions[key]:
                del self._wanted[key]  # Another run has got it.
        records = self._records.read()
        known = {record.batch_id for record in records}
        waiting = []
        for record in records:
            if not self._wanted.keys().isdisjoint(record.keys):
                self._budget.hold(record.name, record.reserved_usd)
                if await self._is_under_way(api, record, known):
                    waiting.append(record)
        submitted = {key for record in waiting for key in record.keys}
        missing = [key for key in self._wanted if key not in submitted]
        while missing:
            bodies, reserved_usd = self._next_batch(api, missing)
            if not bodies and waiting:
                break  # What those really cost may leave room for more.
            if not bodies:
                raise self._budget.exhausted(self._wanted[missing[0]], in_batch=True)
            waiting.append(await self._submit(api, bodies, reserved_usd))
            missing = missing[len(bodies) :]
        if all(record.batch_id for record in waiting):
            self._failures = 0
        return waiting

    def _next_batch(self, api: BatchApi, keys: list[str]) -> tuple[dict[str, Json], float]:
        """As many of the requests as the budget and one batch can hold, and their worst case."""
        bodies: dict[str, Json] = {}
        size, reserved_usd = 0, 0.0
        for key in keys[:_MOST_REQUESTS]:
            most = self._budget.worst_case(self._wanted[key], in_batch=True) or 0.0
            body = api.body(self._wanted[key])
            size += len(json.dumps(body))
            if not self._budget.has_room(reserved_usd + most) or (bodies and size > _MOST_BYTES):
                break
            bodies[key] = body
            reserved_usd += most
        return bodies, reserved_usd

    async def _submit(self, api: BatchApi, bodies: dict[str, Json], usd: float) -> Submission:
        async with self._talking():
            input_file = await api.upload(bodies)
        record = Submission(
            name=str(time.time_ns()),
            time=time.time(),
            keys=list(bodies),
            reserved_usd=usd,
            input_file=input_file,
        )
        self._records.save(record)
        self._budget.hold(record.name, usd)
        try:
            async with self._talking():
                record.batch_id = (await api.create(bodies, input_file)).id
        except SecgaugeError:
            # The vendor said no. After any other failure, the batch may have arrived.
            self._withdraw(record)
            raise
        self._records.save(record)
        title = self._work.runner.title
        log.warning(
            "%s: submitted %d requests as the batch %s", title, len(bodies), record.batch_id
        )
        return record

    async def _is_under_way(
        self, api: BatchApi, record: Submission, known: set[str | None]
    ) -> bool:
        """Ask after a batch, and collect it if it has ended."""
        try:
            async with self._talking():
                if record.batch_id is None and not await self._search(api, record, known):
                    self._withdraw(record)
                    return False
                batch = await api.get(record.batch_id) if record.batch_id else None
                if batch is None or not batch.has_ended:
                    return True
                results = await api.results(batch)
        except BadInput as error:
            raise BadInput(
                f"{error}. A batch is read with the account that submitted it; if it is lost, "
                f"delete {self._records.path(record)} to submit its requests again"
            ) from None
        self._collect(api, record, batch, results)
        return False

    async def _search(self, api: BatchApi, record: Submission, known: set[str | None]) -> bool:
        """Look for an unconfirmed batch among the account's. False if it surely never arrived.

        OpenAI's is known by its input file. Anthropic's shows only its size until it ends, so one
        of that size is waited for, and then known by its keys.
        """
        self._unconfirmed_since.setdefault(record.name, time.time())
        may_arrive, keys = not self._is_overdue(record), set(record.keys)
        async for batch in api.since(record.time - _CLOCKS_MAY_DIFFER):
            if batch.id in known or (record.name, batch.id) in self._not_ours:
                continue
            if record.input_file:
                is_ours = batch.input_file == record.input_file
            elif batch.size != len(keys):
                continue
            elif not batch.has_ended:
                may_arrive = True
                continue
            else:
                is_ours = any(key in keys for key, _, _ in await api.results(batch))
            if is_ours:
                record.batch_id = batch.id
                self._records.save(record)
                return True
            self._not_ours.add((record.name, batch.id))
        return may_arrive

    def _is_overdue(self, record: Submission) -> bool:
        """Whether an unconfirmed batch would be listed by now."""
        noticed = self._unconfirmed_since.get(record.name, time.time())
        last_sent = min(noticed, record.time + self._settings.timeout)
        return record.batch_id is None and time.time() >= last_sent + _SECONDS_TO_APPEAR

    def _withdraw(self, record: Submission) -> None:
        self._records.withdraw(record)
        self._budget.hold(record.name, 0.0)

    def _collect(
        self, api: BatchApi, record: Submission, batch: Batch, results: list[Result]
    ) -> None:
        """Store every answer, wanted now or not. A kill in between only has them read again."""
        unanswered, spent_usd = set(record.keys), 0.0
        for key, status, body in results:
            if key in unanswered:
                unanswered.remove(key)
                spent_usd += self._store(api, key, status, body)
        problem = Incomplete(f"the batch {batch.id} left them unanswered ({batch.problem})")
        for key in unanswered:
            if self._wanted.pop(key, None):
                self._left_open[key] = problem
        self._budget.hold(record.name, spent_usd)
        self._under_way -= set(record.keys)
        # The id stays, so that a later search does not take this batch for a new one.
        record.keys = []
        self._records.save(record)

    def _store(self, api: BatchApi, key: str, status: int, body: Json) -> float:
        """Put one result in the journal, or note why it is none. Gives what the budget counts."""
        settings, progress = self._settings, self._work.progress
        request = self._wanted.pop(key, None) or Request([])
        most = self._budget.worst_case(request, in_batch=True)
        try:
            response = api.client.read(status, json.dumps(body), request)
        except (Transient, SecgaugeError) as error:
            self._left_open[key] = _as_error(error)
            return 0.0
        try:
            completion = read_response(settings.kind, response, request)
        except Transient as error:
            self._left_open[key] = _as_error(error)
            progress.lost(most)
            return most or 0.0
        response = with_bill(response, completion, settings, in_batch=True)
        if (line := encode(key, None, response)) not in self._journal.versions(key):
            self._journal.append(line)
        cost = cost_of(completion, settings.price, response)
        self._budget.observe(completion.usage, cost)
        progress.called(cost)
        return (most or 0.0) if cost is None else cost

    @asynccontextmanager
    async def _talking(self) -> AsyncIterator[None]:
        """Turns a silent server, and an answer that cannot be read, into a passing fault."""
        try:
            async with asyncio.timeout(self._settings.timeout):
                yield
        except TimeoutError:
            raise Transient(
                f"no answer within the `timeout` of {self._settings.timeout:g} s"
            ) from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Transient(f"the response is not in the shape of a batch ({error!r})") from None


def _as_error(error: Transient | SecgaugeError) -> SecgaugeError:
    return Incomplete(str(error)) if isinstance(error, Transient) else error
