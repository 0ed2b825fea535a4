"""The contest track's part of params.yaml."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from secgauge.core.settings import Kind, Name, Recording, Settings
from secgauge.providers.settings import Asked, ModelKind
from secgauge.tracks.settings import Labels, TrackSettings


class Offline(Kind):
    kind: Literal["offline"]


Judge = Offline | Labels | ModelKind
_Judge = Annotated[Judge, Field(discriminator="kind")]


class Findings(Recording):
    kind: Literal["findings"]
    judge: _Judge | None = None
    """In place of the track's judge, as for labels that fit only this system's findings."""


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
    systems: dict[Name, Annotated[Findings, Field(discriminator="kind")]]
    judge: _Judge = Offline(kind="offline")
    iterations: Annotated[int, Field(ge=1, le=99)] = 3
    batch_size: PositiveInt = 10
    shortlist: PositiveInt | None = 10
    """How many of the most similar findings a model judge sees for each truth; None for all."""
    floors: Floors = Floors()
    weights: Weights = Weights()

    formats = ("scabench",)
    system_kinds = Findings
    judge_kinds = Judge

    def judge_of(self, system: Findings) -> Judge:
        return system.judge or self.judge

    def predicting(self, system: Findings) -> dict[str, Any]:
        return {key: value for key, value in system.fingerprint().items() if key != "judge"}

    def judging(self, system: Findings) -> dict[str, Any]:
        judge = self.judge_of(system)
        return judge.fingerprint() | (self.voting() if isinstance(judge, Asked) else {})

    def voting(self) -> dict[str, Any]:
        return self.fingerprint("iterations", "batch_size", "shortlist")

    def scoring(self) -> dict[str, Any]:
        return self.fingerprint("floors", "weights")


MODEL = ContestSettings
