"""The contest track's part of params.yaml."""

from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveInt,
    model_validator,
)

from secgauge.core.settings import Name, Settings, Texts, UserFile
from secgauge.judge.judges import Judge, Rules, judge_kinds
from secgauge.systems.catalog import system_kinds
from secgauge.systems.system import System
from secgauge.tracks.settings import TrackSettings

JUDGES = judge_kinds("offline")


class Judged(System):
    """What every system of this track takes. It bears on verdicts, and not on findings."""

    judge: Annotated[Judge, JUDGES] | None = None
    """In place of the track's judge, as for labels that fit only this system's findings."""
    reviews: UserFile | None = None
    """A labels file, each line of which replaces the judge's verdicts on its truth."""

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        own = super().fingerprint(*keys)
        return own if keys else {k: v for k, v in own.items() if k not in ("judge", "reviews")}

    def own_judge(self) -> Judge | None:
        return self.judge

    def reviews_file(self) -> Path | None:
        return self.reviews

    @model_validator(mode="after")
    def _runs_once(self) -> Self:
        if dict(self).get("repeats", 1) > 1:
            raise ValueError("repeats: a contest is audited once; remove it")
        return self


SYSTEMS = system_kinds("contest", mixin=Judged)


class CheckoutSettings(Settings):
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
    systems: dict[Name, Annotated[System, SYSTEMS]]
    checkout: CheckoutSettings = CheckoutSettings()
    judge: Annotated[Judge, JUDGES] = Rules(kind="offline")
    iterations: Annotated[int, Field(ge=1, le=99)] = 3
    batch_size: PositiveInt = 10
    shortlist: PositiveInt | None = 8
    """How many of the most similar findings a model judge sees for each truth; None for all."""
    floors: Floors = Floors()
    weights: Weights = Weights()

    formats = ("scabench",)
    system_kinds = SYSTEMS
    judge_kinds = JUDGES

    @model_validator(mode="after")
    def _labels_fit_one_system(self) -> "ContestSettings":
        """Findings' ids coincide easily, and one system would be credited with another's."""
        for (a, one), (b, other) in combinations(self.systems.items(), 2):
            judge = self.judge_of(one)
            shared = judge.fits_one_system() and judge == self.judge_of(other)
            shared &= bool(set(self.datasets_of(one)) & set(self.datasets_of(other)))
            if shared and one.fingerprint() != other.fingerprint():
                raise ValueError(
                    f"one labels file cannot judge the findings of both {a} and {b}; "
                    "give each system a `judge` of its own"
                )
        return self

    def judge_of(self, system: System) -> Judge:
        return system.own_judge() or self.judge

    def predicting(self, system: System) -> dict[str, Any]:
        return system.fingerprint() | self.fingerprint("checkout")

    def judging(self, system: System) -> dict[str, Any]:
        judge = self.judge_of(system)
        voting = self.voting() if judge.uses_prompt else {}
        return judge.fingerprint() | voting | system.fingerprint("reviews")

    def voting(self) -> dict[str, Any]:
        return self.fingerprint("iterations", "batch_size", "shortlist")

    def scoring(self) -> dict[str, Any]:
        return self.fingerprint("floors", "weights")


MODEL = ContestSettings
