"""The contest track's part of params.yaml."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    create_model,
    model_validator,
)

from secgauge.core.digest import digest
from secgauge.core.files import read_text
from secgauge.core.programs import Distributable, Program
from secgauge.core.settings import Kind, Name, Recording, Settings, Texts, UserFile
from secgauge.core.validation import Listed
from secgauge.providers.settings import Asked, ModelKind
from secgauge.tracks.settings import Labels, TrackSettings


class Offline(Kind):
    kind: Literal["offline"]


Judge = Offline | Labels | ModelKind
_Judge = Annotated[Judge, Field(discriminator="kind")]


class Judged(Kind):
    """What every system of this track takes. It bears on verdicts, and not on findings."""

    judge: _Judge | None = None
    """In place of the track's judge, as for labels that fit only this system's findings."""
    reviews: UserFile | None = None
    """A labels file, each line of which replaces the judge's verdicts on its truth."""

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        own = super().fingerprint(*keys)
        return own if keys else {k: v for k, v in own.items() if k not in ("judge", "reviews")}


class Findings(Judged, Recording):
    kind: Literal["findings"]
    fetch: bool = False
    """Whether to fetch remote code, to see if the findings name files outside it."""


class _Live(Judged, Distributable):
    revision: str | None = None
    """Change this to audit again, as when the auditor changes in a way that no setting shows."""
    timeout: PositiveFloat = 3600
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4

    operational = Distributable.operational | {"timeout", "concurrency", "executable"}
    journalled = True


class Auditor(_Live, Program):
    """Any command. It runs in the code's folder, {input}, and may write a report to {output}."""

    kind: Literal["auditor"]
    exit_codes: Annotated[list[int], Listed] = [0]

    main_setting = "command"


class Opencode(_Live):
    kind: Literal["opencode"]
    model: str | None = None
    agent: str | None = None
    slash_command: str | None = None
    prompt: UserFile | None = None
    version: str | None = None
    executable: str = "opencode"

    main_setting = "model"
    pins = ("version", "model")

    def instructions(self) -> str:
        """A slash command brings its own."""
        if self.slash_command and not self.prompt:
            return ""
        return read_text(self.prompt or Path(__file__).with_name("opencode.txt"))

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        return super().fingerprint(*keys) | (
            {} if keys else {"prompt": digest(self.instructions())}
        )


System: Any = Findings | Auditor | Opencode
for _kind in get_args(ModelKind):
    System |= create_model(
        _kind.__name__, __base__=(_kind, Judged), repeats=(Annotated[int, Field(ge=1, le=1)], 1)
    )


class Checkout(Settings):
    submodules: bool = True
    withhold: Texts = []
    """Patterns of further paths that no auditor may see."""
    suffixes: Texts = [".sol", ".vy", ".rs", ".cairo", ".move", ".go"]
    """With `skip`, the files that a model reads."""
    skip: Texts = [
        *(f"*/{name}/*" for name in ("test", "tests", "mock", "mocks", "script", "node_modules")),
        *("/lib/*", "/part-?/lib/*", "*.t.sol", "*_test.go"),
    ]


class Floors(Settings):
    similarity: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The offline judge takes a finding for a match if it is strictly more alike than this."""


class Weights(Settings):
    critical: NonNegativeFloat = 5
    high: NonNegativeFloat = 4
    medium: NonNegativeFloat = 2
    low: NonNegativeFloat = 1
    informational: NonNegativeFloat = 0
    partial: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The share of a truth's weight that a partial match earns."""


class ContestSettings(TrackSettings):
    systems: dict[Name, Annotated[System, Field(discriminator="kind")]]
    checkout: Checkout = Checkout()
    judge: _Judge = Offline(kind="offline")
    iterations: Annotated[int, Field(ge=1, le=99)] = 3
    batch_size: PositiveInt = 10
    shortlist: PositiveInt | None = 8
    """How many of the most similar findings a model judge sees for each truth; None for all."""
    floors: Floors = Floors()
    weights: Weights = Weights()

    formats = ("scabench",)
    system_kinds = System
    judge_kinds = Judge

    @model_validator(mode="after")
    def _labels_fit_one_system(self) -> "ContestSettings":
        """Findings' ids coincide easily, and one system would be credited with another's."""
        for (a, one), (b, other) in combinations(self.systems.items(), 2):
            judge = self.judge_of(one)
            shared = isinstance(judge, Labels) and judge == self.judge_of(other)
            shared &= bool(set(self.datasets_of(one)) & set(self.datasets_of(other)))
            if shared and one.fingerprint() != other.fingerprint():
                raise ValueError(
                    f"one labels file cannot judge the findings of both {a} and {b}; "
                    "give each system a `judge` of its own"
                )
        return self

    def judge_of(self, system: Judged) -> Judge:
        return system.judge or self.judge

    def predicting(self, system: Judged) -> dict[str, Any]:
        return system.fingerprint() | self.fingerprint("checkout")

    def judging(self, system: Judged) -> dict[str, Any]:
        judge = self.judge_of(system)
        voting = self.voting() if isinstance(judge, Asked) else {}
        return judge.fingerprint() | voting | system.fingerprint("reviews")

    def voting(self) -> dict[str, Any]:
        return self.fingerprint("iterations", "batch_size", "shortlist")

    def scoring(self) -> dict[str, Any]:
        return self.fingerprint("floors", "weights")


MODEL = ContestSettings
