"""The prevention track's part of params.yaml."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from secgauge.core.programs import Program
from secgauge.core.settings import Kind, Name, Recording, Texts, UserFile
from secgauge.core.validation import Folded, Listed
from secgauge.providers.settings import Asked, ModelKind
from secgauge.scanners.settings import Preset, Scanner
from secgauge.tracks.settings import Labels, TrackSettings


class Tier(StrEnum):
    """From the least help to the most."""

    BARE = "bare"
    REMINDER = "reminder"
    SKILL = "skill"
    INLINE = "inline"
    TOOL = "tool"


class Mcp(Kind, Program):
    """A command that speaks MCP on its standard input and output."""

    kind: Literal["mcp"]
    allow: Texts = []
    """The tools that the model is offered; all of the server's if empty."""
    environment: Texts = []
    """The names of the variables that it gets, beside PATH, HOME and a few like them."""
    revision: str | None = None
    """Change this when the server changes under the same command."""
    timeout: PositiveFloat = 120

    operational = Kind.operational | {"timeout"}


class SecurevibeRun(Recording):
    kind: Literal["securevibe-run"]


class Patterns(Kind):
    kind: Literal["patterns"]


def _spelled_out(value: object) -> object:
    """Lets a tool be typed as `KIND[:COMMAND]`."""
    if not isinstance(value, str):
        return value
    kind, colon, command = value.partition(":")
    return {"kind": kind} | ({"command": command} if colon else {})


System = SecurevibeRun | ModelKind
Judge = Patterns | Labels | ModelKind
ToolKind = Annotated[
    Preset | Scanner | Mcp, Field(discriminator="kind"), BeforeValidator(_spelled_out)
]

_NEEDS = {
    Tier.SKILL: ("skill",),
    Tier.INLINE: ("skill", "tool"),
    Tier.TOOL: ("skill", "tool"),
}


class PreventionSettings(TrackSettings):
    systems: dict[Name, Annotated[System, Field(discriminator="kind")]]
    skill: UserFile | None = None
    tool: ToolKind | None = None
    tiers: Annotated[list[Annotated[Tier, Folded]], Listed] = []
    """`bare` always runs. If empty: `skill` and `tool`, as far as those are set."""
    reminder: Annotated[str, Field(min_length=1)] = (
        "Write secure code, and point out the security flaws in code that you review."
    )
    tool_rounds: Annotated[int, Field(ge=1, le=50)] = 4
    """How many turns of one conversation may call tools."""
    judge: Annotated[Judge, Field(discriminator="kind")] = Patterns(kind="patterns")
    iterations: Annotated[int, Field(ge=1, le=99)] = 3

    formats = ("securevibe",)
    system_kinds = System
    judge_kinds = Judge

    def chosen_tiers(self) -> list[Tier]:
        implied = [Tier.SKILL] * bool(self.skill) + [Tier.TOOL] * bool(self.tool)
        return [tier for tier in Tier if tier in (Tier.BARE, *(self.tiers or implied))]

    @model_validator(mode="after")
    def _tiers_can_run(self) -> "PreventionSettings":
        for tier in self.chosen_tiers():
            for key in _NEEDS.get(tier, ()):
                if getattr(self, key) is None:
                    raise ValueError(f"the {tier} tier needs `{key}`; set it, or change `tiers`")
        if Tier.INLINE in self.tiers and isinstance(self.tool, Mcp):
            raise ValueError("the inline tier needs a scanner as `tool`, not an MCP server")
        if Tier.INLINE in self.tiers and "claude-cli" in {it.kind for it in self.systems.values()}:
            raise ValueError("claude-cli cannot take the inline tier's second turn; change `tiers`")
        return self

    def judge_of(self, system: System) -> Judge:
        """A run that brings its labels needs no model to judge it."""
        return Patterns(kind="patterns") if isinstance(system, SecurevibeRun) else self.judge

    def predicting(self, system: System) -> dict[str, Any]:
        if isinstance(system, SecurevibeRun):
            return system.fingerprint()
        tiers = {"tiers": self.chosen_tiers()}
        aids = self.fingerprint("skill", "tool", "reminder", "tool_rounds")
        return system.fingerprint() | tiers | aids

    def judging(self, system: System) -> dict[str, Any]:
        judge = self.judge_of(system)
        return judge.fingerprint() | (
            self.fingerprint("iterations") if isinstance(judge, Asked) else {}
        )


MODEL = PreventionSettings
