"""The advisory track's part of params.yaml."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.errors import suggest
from secgauge.core.provenance import Provenance
from secgauge.core.settings import Name, Settings
from secgauge.core.status import Status
from secgauge.core.validation import Listed, Word
from secgauge.systems.catalog import system_kinds
from secgauge.systems.system import System
from secgauge.tracks.settings import TrackSettings, formats_of

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task

_KEYWORDS_CODE = ("keywords.py", "cases.py", "truth.py")
INVALID = "invalid"
VENDOR_WORDS = {
    "negligible": "low",
    "unimportant": "low",
    "medium": "moderate",
    "important": "high",
    "high": "critical",
}


class Keywords(System):
    """The offline baseline: a few rules that anyone could write in an hour."""

    def answer(self, task: "Task") -> "Output":
        from secgauge.tracks.advisory.keywords import triage

        rows = [
            {"case_id": case_id, "repeat": 0, "status": Status.OK} | triage(text, installed)
            for case_id, text, installed in task.inputs.iter_rows()
        ]
        code = [digest_path(Path(__file__).with_name(name)) for name in _KEYWORDS_CODE]
        return task.output(rows, Provenance(f"keywords@{short(digest(code))}"))


class Costs(Settings):
    """The cost of a wrong severity, for each class between it and the true one."""

    under: NonNegativeFloat = 3
    """The cost of each class by which an answer is too low."""
    over: NonNegativeFloat = 1
    """The cost of each class by which an answer is too high."""


SYSTEMS = system_kinds("advisory", {"keywords": f"{__name__}:Keywords"})
_Class = Annotated[Word, Field(pattern=r"^[a-z][a-z0-9]*$")]


class AdvisorySettings(TrackSettings):
    """Triage of advisories: the package, the severity and the upgrade action."""

    systems: dict[Name, Annotated[System, SYSTEMS]]
    classes: Annotated[list[_Class], Listed, Field(min_length=2, max_length=12)] = [
        "low",
        "moderate",
        "high",
        "critical",
    ]
    """The severity classes, from the least severe to the most."""
    words: dict[Word, Word] = {}
    """Further severity words, each with the class that it means. A class's own name wins."""
    costs: Costs = Costs()
    """What a wrong severity adds to `triage_cost`."""

    formats = formats_of("advisory")
    system_kinds = SYSTEMS

    @field_validator("classes")
    @classmethod
    def _distinct(cls, classes: list[str]) -> list[str]:
        if len(set(classes)) < len(classes):
            raise ValueError("a class is listed twice; remove one")
        if INVALID in classes:
            raise ValueError(f"{INVALID!r} stands for an answer that is no class; rename the class")
        return classes

    @model_validator(mode="after")
    def _words_lead_to_classes(self) -> "AdvisorySettings":
        known = {*self.ranks(), *VENDOR_WORDS, *VENDOR_WORDS.values()}
        for word, meaning in self.words.items():
            if meaning not in known:
                raise ValueError(
                    f"words.{word}: {meaning!r} is no class; {suggest(meaning, known)}"
                )
        return self

    def predicting(self, system: System) -> dict[str, Any]:
        in_prompt = self.fingerprint("classes") if system.uses_prompt else {}
        return super().predicting(system) | in_prompt

    def scoring(self) -> dict[str, Any]:
        return self.fingerprint("classes", "costs") | {"ranks": self.ranks()}

    def ranks(self) -> dict[str, int]:
        """The position in `classes` of every word that leads to a class."""
        ranks = {name: rank for rank, name in enumerate(self.classes)}
        # The two commonest names of the second class stand for each other.
        words = {"moderate": "medium"} | VENDOR_WORDS | self.words
        while reached := {
            w: ranks[to] for w, to in words.items() if w not in ranks and to in ranks
        }:
            ranks |= reached
        return dict(sorted(ranks.items()))


MODEL = AdvisorySettings
