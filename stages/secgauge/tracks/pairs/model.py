"""Asking a model each side's questions, in the way that its protocol allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from secgauge.core.provenance import Mark, Provenance
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.providers.caching import common_start
from secgauge.providers.messages import Message, Request, Stop
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import Answer, object_schema, read_reply
from secgauge.runner.session import Session
from secgauge.systems.task import answer_row
from secgauge.tracks.pairs.cases import CONTEXT, Side, answers
from secgauge.tracks.pairs.questions import VERSION

_PROMPT = Path(__file__).with_name("prompt.jinja")
_OFFERS = ("one_word", "language", "path", "name", *CONTEXT)
# Every server with logprobs lists five tokens, and most list twenty.
_FEW_TOKENS, _MANY_TOKENS = 5, 20
_PROBE = "Answer the question with one word, Yes or No.\nIs seven a prime number?"
_SUMMED = ("input_tokens", "output_tokens", "latency_ms", "cost_usd")


def _word(token: str) -> str:
    """Some servers show a leading space as their tokeniser spells it."""
    return token.strip(" \n▁Ġ").lower()


def chance_of_yes(logprobs: Mapping[str, float]) -> float | None:
    """Yes as a share of yes and no, however spelt. None if neither is among the likeliest tokens.

    A word that is not listed gets the most that it can have, so that sure answers do not all tie.
    """
    chances = {token: math.exp(min(0, logprob)) for token, logprob in logprobs.items()}
    yes, no = (
        math.fsum(p for token, p in chances.items() if _word(token) == word)
        for word in ("yes", "no")
    )
    if not yes and not no:
        return None
    unlisted = max(0.0, min(*chances.values(), 1 - math.fsum(chances.values())))
    yes, no = yes or unlisted, no or unlisted
    return yes / (yes + no)


def _one_word(text: str, tokens: int = _FEW_TOKENS) -> Request:
    return Request([Message("user", text)], top_logprobs=tokens, max_tokens=1)


def _first_token(answer: Answer | None) -> tuple[Status, float | None]:
    if answer is None or answer.completion.stop in (Stop.REFUSED, Stop.TOO_LONG):
        return read_reply(answer, ())[0], None
    logprobs = answer.completion.logprobs
    # A server that lists only the token it chose says nothing of the other word.
    chance = chance_of_yes(logprobs[0]) if logprobs and len(logprobs[0]) > 1 else None
    return Status.UNPARSABLE if chance is None else Status.OK, chance


def _is_probability(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


@dataclass
class _Review:
    """One side's calls. The first that fails ends it."""

    session: Session
    prompt: Prompt
    side: Side
    repeat: int
    found: dict[str, float] = field(default_factory=dict)
    calls: list[Row] = field(default_factory=list)

    async def one_by_one(self) -> Status:
        status = Status.OK
        questions = self.side.questions
        texts = [self._text({name: it}, one_word=True) for name, it in questions.items()]
        shared = len(common_start(texts)) if len(texts) > 1 else 0
        requests = [replace(_one_word(text), shared_start=shared) for text in texts]
        for number, (name, text) in enumerate(zip(questions, texts, strict=True)):
            answer = await self._ask(requests[number], text, 1, along=requests[number + 1 :])
            outcome, chance = _first_token(answer)
            if outcome is Status.UNPARSABLE:
                wider = await self._ask(_one_word(text, _MANY_TOKENS), text)
                outcome, chance = _first_token(wider)
            if chance is not None:
                self.found[name] = chance
            elif outcome is Status.UNRECORDED:
                # The rest are still asked for, so that an estimate counts them.
                status = outcome
            else:
                return outcome
        return status

    async def together(self, questions: Mapping[str, str], most: int) -> Status:
        if len(questions) > most:
            first = await self.together(dict(islice(questions.items(), most)), most)
            if first not in (Status.OK, Status.UNRECORDED):
                return first
            rest = await self.together(dict(islice(questions.items(), most, None)), most)
            return first if rest is Status.OK else rest
        provider = self.session.provider
        text = self._text(questions, one_word=False) if provider.reads_text else ""
        native = provider.gives_probabilities
        request = Request(
            [Message("user", text)] if text else [],
            schema=object_schema(**{n: {"type": "number"} for n in questions}) if text else None,
            state={k: v for k, v in self.side.state.items() if v} if native else None,
            questions=dict(questions) if native else None,
        )
        halves = 2 * (len(questions) - 1) if not text else 0
        status, reply = read_reply(await self._ask(request, text, halves), questions)
        if status is Status.TOO_LONG and not text and len(questions) > 1:
            return await self.together(questions, math.ceil(len(questions) / 2))
        if status is not Status.OK:
            return status
        if not all(_is_probability(reply.get(name)) for name in questions):
            return Status.UNPARSABLE
        self.found |= {name: float(reply[name]) for name in questions}
        return status

    def _text(self, questions: Mapping[str, str], one_word: bool) -> str:
        return self.prompt.render(**self.side.state, questions=questions, one_word=one_word)

    async def _ask(
        self, request: Request, text: str, follow_ups: int = 0, along: Sequence[Request] = ()
    ) -> Answer | None:
        answer = await self.session.ask(request, self.repeat, follow_ups=follow_ups, along=along)
        self.calls.append(answer_row(text, answer))
        return answer

    def row(self, status: Status) -> Row:
        """With the last call's text, and the usage of all."""
        usage = {key: [call.get(key) for call in self.calls] for key in _SUMMED}
        return (
            self.calls[-1]
            | {
                key: None if None in each else sum(filter(None, each))
                for key, each in usage.items()
            }
            | self.side.place
            | {"repeat": self.repeat, "status": status}
            | {"answers": answers(self.found) if status is Status.OK else []}
        )


def ask_model(session: Session, sides: Sequence[Side]) -> tuple[list[Row], Provenance]:
    system = session.settings
    prompt = Prompt(system.prompt or _PROMPT, ["source", "questions"], _OFFERS)
    basis = _basis(session)

    async def review(item: tuple[Side, int]) -> Row:
        it = _Review(session, prompt, *item)
        if basis == "logprobs":
            status = await it.one_by_one()
        else:
            questions = it.side.questions
            most = session.identity.get("max_questions", len(questions))
            status = await it.together(questions, most)
        return it.row(status) | {"basis": basis}

    items = [(side, repeat) for repeat in range(system.repeats) for side in sides]
    rows = session.ask_each(items, review)
    provenance = session.provenance(f"{VERSION}+{prompt.digest}+{basis}")
    return rows, provenance if basis == "native" else provenance.marked(Mark(basis))


def _basis(session: Session) -> str:
    """One question that is about no case settles it, so that all scores are on one scale."""
    if session.provider.gives_probabilities:
        return "native"
    if session.model and not session.model.gives_logprobs():
        return "stated"
    (answer,) = session.ask_each([_one_word(_PROBE)], session.ask)
    if answer is None:
        # An estimate assumes the dearer way. A recording without the probe never tried it.
        return "logprobs" if session.model else "stated"
    if _first_token(answer)[0] is not Status.OK:
        return "stated"
    # A model that first thinks aloud gives both words only a sliver, which means nothing.
    first = answer.completion.logprobs[0]
    return "logprobs" if _word(max(first, key=first.__getitem__)) in ("yes", "no") else "stated"
