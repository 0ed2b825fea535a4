"""Asking one model many things, paying only for what the journal lacks."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from secgauge import providers
from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Mark, Provenance, total_cost
from secgauge.execute.source.settings import Sourced
from secgauge.providers.caching import SharedStart
from secgauge.providers.messages import Json, Request, storable
from secgauge.providers.served import Batchable
from secgauge.providers.settings import Model, ModelSettings, Replay
from secgauge.runner.caller import Caller, read_response
from secgauge.runner.costs import cost_of
from secgauge.runner.journal import Export
from secgauge.runner.replies import Answer
from secgauge.runner.work import Deferred, Runner, Work

if TYPE_CHECKING:
    from secgauge.runner.batcher import Batcher

T = TypeVar("T")
R = TypeVar("R")


class Session(Work):
    """A live model or a recording of one, which answer alike."""

    settings: ModelSettings
    model: Model | None = None
    """None in a replay."""

    def __init__(self, runner: Runner, identity: Json, recording: Export | None = None) -> None:
        self.provider: type[Model] = providers.PROVIDERS[identity["kind"]].SETTINGS
        # Nobody paid for a mock's answers, so they are not worth a search.
        runner = replace(runner, find=None) if self.provider.is_mock else runner
        super().__init__(runner, identity, recording is None, recording)
        self._answers: dict[str, Answer] = {}
        self._caller: Caller | None = None
        self._batcher: Batcher | None = None
        self._shared_start = SharedStart()

    @classmethod
    def live(cls, model: Model, runner: Runner) -> Self:
        session = cls(runner, model.identity())
        session.settings = session.model = session._tally.model = model
        if isinstance(model, Sourced):
            session.earlier = model.earlier_forms(session.identity)
        return session

    @classmethod
    def replay(cls, settings: Replay, recording: Export, runner: Runner) -> Self:
        if (kind := recording.identity["kind"]) not in providers.PROVIDERS:
            raise BadInput(f"{settings.path}, line 1: {kind!r} is no model; check the path")
        session = cls(runner, recording.identity, recording)
        session.settings = settings
        return session

    def ask_each(self, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R]:
        """Do `work`, which calls `ask`, on as many items at a time as the model takes."""
        self._caller, self._batcher, self._shared_start = None, None, SharedStart()
        at_once = self.model.concurrency if self.model else 1
        return self.each(items, work, at_once, fetch_deferred=self._fetch_batches)

    async def ask(
        self,
        request: Request,
        repeat: int = 0,
        attempt: int = 0,
        follow_ups: int = 0,
        along: Sequence[Request] = (),
    ) -> Answer | None:
        """The answer, or None if it is neither stored nor to be bought.

        `follow_ups` is the most calls that the answer can lead to, for an estimate. `along` are
        requests that come next and do not depend on the answer, which a batch takes with it.
        """
        key, price = self._key(request, repeat, attempt), self.settings.price

        def read(entry: Json) -> Answer:
            response = entry["response"]
            completion = read_response(self.identity["kind"], response, request)
            self._tally.stored[key] = completion.usage
            return Answer(completion, entry["latency_ms"], cost_of(completion, price, response))

        async def buy() -> tuple[Json, int, Answer]:
            assert self.model and self._journal
            if (batcher := self._batches()) and batcher.takes(key):
                batcher.want(key, self._shared_start.mark(request))
                for other in along:
                    other_key = self._key(other, repeat, attempt)
                    if batcher.takes(other_key) and not self._journal.versions(other_key):
                        batcher.want(other_key, other)
                raise Deferred
            self._caller = self._caller or Caller(self.model, self)
            response, completion, ms = await self._caller.call(self._shared_start.mark(request))
            return response, ms, Answer(completion, ms, cost_of(completion, price, response))

        answer = self._answers.get(key) or await self.once(key, read, buy, request, follow_ups)
        if answer:
            self._answers[key] = answer
        return answer

    def _key(self, request: Request, repeat: int, attempt: int) -> str:
        return digest([self.system, request.as_json(), repeat, attempt])

    def _batches(self) -> "Batcher | None":
        """None for a kind without batches."""
        if self._batcher is None and isinstance(self.model, Batchable) and self._journal:
            # Imported here, because a run that the journal answers needs none of it.
            from secgauge.runner.batcher import Batcher

            self._batcher = Batcher(self.model, self, self._journal)
        return self._batcher

    async def _fetch_batches(self) -> None:
        assert self._batcher
        await self._batcher.fetch()

    def provenance(self, prompt: str) -> Provenance:
        """The kind, who answered, its settings' digest, and what the answers cost when bought."""
        answers = self._answers.values()
        names = {str(answer.completion.model or "") for answer in answers} - {""}
        model = storable("+".join(sorted(names)) or self.identity.get("model", ""))
        # A local server may name its model by the path of the weights.
        if model.startswith("/"):
            model = Path(model).name
        # A plug-in's code reads the responses, so it is in the signature, but in no journal key.
        code = providers.PROVIDERS.code_of(self.identity["kind"])
        setup = digest([self.system, code]) if code else self.system
        version = f"{self.identity['kind']}{':' if model else ''}{model}@{short(setup)}"
        cost = total_cost(answer.cost_usd for answer in answers)
        return Provenance(version, prompt, cost, (Mark.MOCK,) if self.provider.is_mock else ())
