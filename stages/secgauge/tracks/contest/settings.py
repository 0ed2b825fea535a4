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
from secgauge.tracks.settings import TrackSettings, formats_of

JUDGES = judge_kinds("offline")


class Judged(System):
    """What every system of this track takes. It bears on verdicts, and not on findings."""

    judge: Annotated[Judge, JUDGES] | None = None
    """A judge for this system alone, such as labels that fit only its findings."""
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
    """Whether to fetch a repository's submodules too."""
    withhold: Texts = []
    """Patterns of further paths that no auditor may see."""
    suffixes: Texts = [".sol", ".vy", ".rs", ".cairo", ".move", ".go"]
    """The endings of the files that a model reads."""
    skip: Texts = [
        *(f"*/{name}/*" for name in ("test", "tests", "mock", "mocks", "script", "node_modules")),
        *("/lib/*", "/part-?/lib/*", "*.t.sol", "*_test.go"),
    ]
    """Patterns of the paths that a model does not read."""


class Floors(Settings):
    similarity: Annotated[float, Field(ge=0, le=1)] = 0.3
    """The offline judge takes a finding for a match if it is strictly more alike than this."""


class Weights(Settings):
    critical: NonNegativeFloat = 5
    """The weight of a truth whose severity is critical."""
    high: NonNegativeFloat = 4
    """The weight of a truth whose severity is high."""
    medium: NonNegativeFloat = 2
    """The weight of a truth whose severity is medium."""
    low: NonNegativeFloat = 1
    """The weight of a truth whose severity is low."""
    informational: NonNegativeFloat = 0
    """The weight of a truth whose severity is informational."""
    partial: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The share of a truth's weight that a partial match earns."""


class ContestSettings(TrackSettings):
    """Audits of whole codebases, scored against the vulnerabilities that a contest found."""

    systems: dict[Name, Annotated[System, SYSTEMS]]
    checkout: CheckoutSettings = CheckoutSettings()
    """Which of a contest's files a system gets."""
    judge: Annotated[Judge, JUDGES] = Rules(kind="offline")
    """What decides whether a finding matches a truth."""
    iterations: Annotated[int, Field(ge=1, le=99)] = 3
    """The most votes that a model judge casts on one question. The majority decides."""
    batch_size: PositiveInt = 10
    """How many findings a model judge sees in one request."""
    shortlist: PositiveInt | None = 8
    """How many of the most similar findings a model judge sees for each truth; None for all."""
    floors: Floors = Floors()
    """The thresholds of the offline judge."""
    weights: Weights = Weights()
    """What each truth counts for in `severity_weighted`."""

    formats = formats_of("contest")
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
