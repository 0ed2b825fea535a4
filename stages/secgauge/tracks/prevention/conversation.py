"""One case in one tier: the requests, and the bounded loop in which the model calls tools."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from secgauge.core.errors import SecgaugeError
from secgauge.providers.messages import Message, Request, Stop, ToolCall, ToolServer, storable
from secgauge.runner.replies import Answer
from secgauge.runner.session import Session
from secgauge.tracks.prevention.answers import blocks
from secgauge.tracks.prevention.patterns import declines
from secgauge.tracks.prevention.toolbox import CLEAN, ERROR, SCAN, UNREAD, Toolbox

_CALLS_IN_A_TURN = 16
_REVISE = "A security scanner read the code above and reported:\n\n{}\n\nGive your final answer."


@dataclass
class Conversation:
    answers: list[Answer] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    stop: Stop | None = None
    """None while a recording, or a dry run, lacks one of its steps."""

    @property
    def text(self) -> str:
        """The last turn, after the latest draft's code if it has none and does not decline.

        Earlier prose stays out, since "let me look for vulnerabilities" is no verdict.
        """
        completions = [answer.completion for answer in self.answers]
        *earlier, last = [text for each in completions for text in (*each.earlier, each.text)]
        if blocks(last) or not last.strip() or declines(last):
            return last
        draft = next(filter(None, map(blocks, reversed(earlier))), [])
        fenced = [f"````{each.language or ''}\n{each.code.rstrip()}\n````" for each in draft]
        return "\n\n".join([*fenced, last])


@dataclass(frozen=True)
class Talker:
    session: Session
    toolbox: Toolbox | None
    rounds: int
    server: ToolServer | None

    def try_tools(self, request: Request) -> None:
        """Ask one case's first turn alone, so that a refusal comes before other tiers are paid."""
        model = self.session.model
        if self.toolbox and model and model.may_refuse_tools():
            self.session.ask_each([replace(request, tools=self.toolbox.tools)], self.session.ask)

    async def plain(self, request: Request, repeat: int) -> Conversation:
        talk = Conversation()
        await self._turn(talk, request, repeat)
        return talk

    async def with_tools(self, request: Request, repeat: int) -> Conversation:
        talk = Conversation()
        if self.toolbox is None:
            return talk
        request = replace(request, tools=self.toolbox.tools, server=self.server)
        for number in range(self.rounds + 1):
            later_turns = 0 if self.server else self.rounds - number
            if not await self._turn(talk, request, repeat, later_turns):
                return talk
            said = talk.answers[-1].completion
            if self.server or not said.tool_calls:
                return talk
            if number == self.rounds:
                break
            if (made := await self._call_all(said.tool_calls, request, repeat)) is None:
                return replace(talk, stop=None)
            talk.calls += made
            turn = Message("assistant", said.text, said.tool_calls, original=said.original)
            results = [Message("tool", call.result or "", tool_call_id=call.id) for call in made]
            request = replace(request, messages=[*request.messages, turn, *results])
        return replace(talk, stop=Stop.TRUNCATED)

    async def with_scan(self, request: Request, repeat: int) -> Conversation:
        """We scan the code in the request and in the answer, and ask again if anything is found."""
        talk = Conversation()
        if self.toolbox is None or not await self._turn(talk, request, repeat, later_turns=1):
            return talk
        draft = talk.text
        files = dict.fromkeys([*blocks(request.messages[0].text), *blocks(draft)])
        scans = [
            ToolCall("", SCAN.name, json.dumps({"filename": each.filename, "code": each.code}))
            for each in files
        ]
        for scan in scans:
            if (made := await self._call_all([scan], request, repeat)) is None:
                return replace(talk, stop=None)
            talk.calls += made
        if found := [call.result for call in talk.calls if call.result not in (CLEAN, UNREAD)]:
            report = _REVISE.format("\n".join(filter(None, found)))
            more = [Message("assistant", draft), Message("user", report)]
            await self._turn(talk, replace(request, messages=[*request.messages, *more]), repeat)
        return talk

    async def _turn(
        self, talk: Conversation, request: Request, repeat: int, later_turns: int = 0
    ) -> bool:
        """Whether the model finished it."""
        answer = await self.session.ask(request, repeat, follow_ups=later_turns)
        talk.stop = answer.completion.stop if answer else None
        if answer:
            talk.answers.append(answer)
            talk.calls += [call for call in answer.completion.tool_calls if call.result is not None]
        return talk.stop is Stop.DONE

    async def _call_all(
        self, calls: Sequence[ToolCall], request: Request, repeat: int
    ) -> list[ToolCall] | None:
        """Results are kept, since the next request holds them and a tool need not repeat itself."""
        assert self.toolbox
        made = []
        for number, call in enumerate(calls):
            subject = [self.toolbox.version, request.as_json(), repeat, number, vars(call)]
            if self.session.noted(subject) is None and self.toolbox.call:
                try:
                    result = await asyncio.to_thread(_call, self.toolbox, call, number)
                except SecgaugeError as error:
                    self.session.stop(error)
                # Two cases with one prompt share a conversation, and the first result stands.
                if self.session.noted(subject) is None:
                    self.session.note(subject, {"result": storable(result)})
            if (kept := self.session.noted(subject)) is None:
                return None
            made.append(replace(call, result=kept["result"]))
        return made


def _call(toolbox: Toolbox, call: ToolCall, number: int) -> str:
    if number >= _CALLS_IN_A_TURN:
        return f"{ERROR}at most {_CALLS_IN_A_TURN} calls in one turn."
    try:
        arguments = json.loads(storable(call.arguments) or "{}")
    except (ValueError, RecursionError):
        arguments = None
    return toolbox.run(call.name, arguments)
