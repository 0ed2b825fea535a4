"""The pairs track's part of params.yaml."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from secgauge.core.errors import suggest
from secgauge.core.settings import Name, UserFile
from secgauge.core.validation import Folded
from secgauge.systems.catalog import system_kinds
from secgauge.systems.system import System
from secgauge.tracks.pairs.languages import language_of
from secgauge.tracks.pairs.questions import OVERALL, QUESTIONS, Domain
from secgauge.tracks.settings import Dataset, Share, TrackSettings, formats_of

Key = Literal[
    "id",
    "domain",
    "language",
    "repository",
    "cluster",
    "path",
    "name",
    "cwe",
    "rule",
    "split",
    "before",
    "after",
    "before_label",
    "after_label",
    "label",
    "source",
    "side",
    "commit",
    "imports",
    "callers",
    "callees",
    "edges",
]

FLOORS = {
    "has_bug": 0.6,
    "does_what_it_claims": 0.7,
    "lint": 0.7,
    "cwe": 0.7,
    "cwe_79": 0.6,
    "cwe_89": 0.6,
    "cwe_125": 0.6,
}


class Pairs(Dataset):
    domain: Annotated[Domain | None, Folded] = None
    """The domain of the pairs that name none. Pairs of another domain are left out."""
    fields: dict[Key, Annotated[str, Field(min_length=1)]] = {}
    """For each of our keys, the file's own, with dots between nested ones."""
    language: Annotated[str | None, Folded] = None
    """The language of the pairs that name none, and whose `path` does not tell it."""
    all_fixes: bool = False
    """Take a file without labels for fixes, even if one of its columns looks like a label."""
    reviews: UserFile | None = None
    """Decisions on pairs' labels, by id. They let unreviewed pairs into the scores."""

    @field_validator("only")
    @classmethod
    def _languages(cls, words: list[str]) -> list[str]:
        return [language_of(word.lower(), None) or word for word in words]


SYSTEMS = system_kinds(
    "pairs",
    {
        "shorter": f"{__package__}.controls:Shorter",
        "predictions": f"{__package__}.from_file:Predictions",
    },
)


class PairsSettings(TrackSettings):
    """Telling a method before a fix from the same method after it."""

    datasets: dict[Name, Pairs]
    systems: dict[Name, Annotated[System, SYSTEMS]]
    floors: dict[str, Share] = Field({}, validate_default=True)
    """For each question, the probability from which an answer counts as an alert."""
    false_alarm_rate: Share = 0.05
    """The rate of false alarms at which `miss_rate` is measured."""

    formats = formats_of("pairs")
    dataset_model = Pairs
    system_kinds = SYSTEMS

    @field_validator("floors")
    @classmethod
    def _a_floor_for_each_question(cls, given: dict[str, float]) -> dict[str, float]:
        known = sorted({*QUESTIONS, *OVERALL.values()})
        for name in sorted(given.keys() - known):
            raise ValueError(f"unknown question {name!r}; {suggest(name, known)}")
        floors = FLOORS | given
        return {name: floors.get(name, floors["cwe"]) for name in known}

    @model_validator(mode="after")
    def _no_claims(self) -> "PairsSettings":
        for name, system in self.systems.items():
            if getattr(system, "claims", None):
                raise ValueError(
                    f"systems.{name}.claims: pairs have no families; "
                    "choose a dataset's languages with `only`"
                )
        return self

    def scoring(self) -> dict[str, Any]:
        return self.fingerprint("floors", "false_alarm_rate")


MODEL = PairsSettings
