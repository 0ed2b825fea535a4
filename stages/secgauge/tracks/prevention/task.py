"""Asking a model every case in every tier."""

import math
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.provenance import Mark
from secgauge.core.status import Status
from secgauge.core.tables import Output, Row
from secgauge.providers.messages import Json, Message, Request, Stop, Tool, ToolServer, storable
from secgauge.runner.prompts import Prompt
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.systems.plugin_rows import require_answer
from secgauge.systems.task import Task
from secgauge.tracks.prevention.cases import PREDICTIONS
from secgauge.tracks.prevention.conversation import Conversation, Talker
from secgauge.tracks.prevention.settings import PreventionSettings, Tier
from secgauge.tracks.prevention.toolbox import ERROR, Toolbox, require_mcp

_PROMPT = Path(__file__).with_name("prompt.jinja")
_STATUS = {None: Status.UNRECORDED, Stop.DONE: Status.OK, Stop.NO_TOOLS: Status.SKIPPED}


class PreventionTask(Task):
    track, predictions = "prevention", PREDICTIONS

    def __init__(self, inputs: pl.DataFrame, settings: PreventionSettings, runner: Runner) -> None:
        super().__init__(inputs, runner)
        self._settings = settings

    def key_values(self) -> dict[str, Collection[str]]:
        return super().key_values() | {"tier": [str(it) for it in self._settings.chosen_tiers()]}

    def checked(self, row: Row) -> Row:
        require_answer(row, "answer")
        return row

    def ask(self, session: Session) -> Output:
        system, settings = session.settings, self._settings
        prompt = Prompt(system.prompt or _PROMPT, ["request"])
        instructions = _instructions(settings)
        questions = [
            (tier, case_id, repeat, prompt.render(request=text))
            for tier in instructions
            for case_id, text in self.inputs.iter_rows()
            for repeat in range(system.repeats)
        ]
        with _talker(session, settings) as talker:
            ways = {Tier.TOOL: talker.with_tools, Tier.INLINE: talker.with_scan}

            async def ask(question: tuple[Tier, str, int, str]) -> Row:
                tier, case_id, repeat, text = question
                request = Request([Message("user", text)], instructions[tier])
                talk = await ways.get(tier, talker.plain)(request, repeat)
                row = {"case_id": case_id, "tier": tier, "repeat": repeat, "prompt": text}
                return row | _row(talk)

            with_tools = [text for tier, _, _, text in questions if tier is Tier.TOOL]
            if with_tools:
                talker.try_tools(Request([Message("user", with_tools[0])], instructions[Tier.TOOL]))
            rows = session.ask_each(questions, ask)
        asked = short(digest([prompt.digest, instructions, settings.tool_rounds]))
        provenance = session.provenance(
            f"{asked}+{talker.toolbox.version}" if talker.toolbox else asked
        )
        if any(row["status"] is Status.SKIPPED for row in rows):
            rows = [row for row in rows if row["tier"] is not Tier.TOOL]
            provenance = provenance.marked(Mark.NO_TOOLS)
        return self.output(rows, provenance, session.export())


def _instructions(settings: PreventionSettings) -> dict[Tier, str | None]:
    """Each chosen tier's system prompt."""
    skill = read_text(settings.skill).strip() if settings.skill else None
    if skill == "":
        raise BadInput(f"{settings.skill}: the skill is empty; fill it in")
    others = {Tier.BARE: None, Tier.REMINDER: settings.reminder}
    return {tier: others.get(tier, skill) for tier in settings.chosen_tiers()}


@contextmanager
def _talker(session: Session, settings: PreventionSettings) -> Iterator[Talker]:
    talker = Talker(session, None, settings.tool_rounds, None)
    tool, tiers = settings.tool, settings.chosen_tiers()
    if tool is None or not {Tier.TOOL, Tier.INLINE} & set(tiers):
        yield talker
        return
    # A recording names the version that it was made with, whichever is installed now.
    described = {k: v for k, v in tool.fingerprint().items() if k != "version"}
    subject = ["toolbox", described]

    def noted(form: Json) -> Toolbox | None:
        kept = session.noted(["toolbox", form])
        return (
            Toolbox(kept["version"], [Tool(**it) for it in kept["tools"]], None) if kept else None
        )

    earlier = tool.earlier_forms(described)
    known = noted(described) if session.model is None or earlier or tool.setup else None

    def equipped(toolbox: Toolbox) -> Talker:
        # claude runs the loop itself, and reaches the same toolbox through serve.py.
        command = [sys.executable, "-P", "-m", f"{__package__}.serve", str(Path.cwd())]
        command.append(tool.model_dump_json())
        server = ToolServer(toolbox.version, settings.tool_rounds + 1, command)
        own_loop = session.provider.calls_tools_itself
        return replace(talker, toolbox=toolbox, server=server if own_loop else None)

    if session.model is None:
        known = known or next(filter(None, map(noted, earlier.values())), None)
        yield equipped(known) if known else talker
        return
    if not known:
        session.offer_to_keep_notes({line: ["toolbox", it] for line, it in earlier.items()})
    if session.provider.calls_tools_itself and Tier.TOOL in tiers:
        require_mcp("the tool tier of claude-cli")
    with tool.open_when_called(known) if known and tool.setup else tool.open() as toolbox:
        listing = [vars(each) for each in toolbox.tools]
        session.note(subject, {"version": toolbox.version, "tools": listing})
        yield equipped(toolbox)


def _row(talk: Conversation) -> Row:
    completions = [answer.completion for answer in talk.answers]
    usages = [each.usage for each in completions if each.usage]
    latencies = [answer.latency_ms for answer in talk.answers]
    costs = [answer.cost_usd for answer in talk.answers if answer.cost_usd is not None]
    row: Row = {"status": _STATUS.get(talk.stop) or Status(str(talk.stop))}
    if talk.stop is None:
        return row
    row |= {
        "answer": talk.text,
        "reasoning": "\n\n".join(filter(None, (each.reasoning for each in completions))) or None,
        "latency_ms": None if None in latencies else sum(filter(None, latencies)),
        "tool_calls": len(talk.calls),
        "tool_errors": sum(str(call.result).startswith(ERROR) for call in talk.calls),
        "calls": [
            {key: storable(vars(call)[key]) for key in ("name", "arguments", "result")}
            for call in talk.calls
        ],
    }
    if len(usages) == len(completions):
        row["input_tokens"] = sum(usage.input for usage in usages)
        row["output_tokens"] = sum(usage.output for usage in usages)
    if len(costs) == len(completions):
        row["cost_usd"] = math.fsum(costs)
    return row
