"""The scanner track's part of params.yaml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    field_validator,
    model_validator,
)

from secgauge.core.errors import suggest
from secgauge.core.settings import Name, Settings
from secgauge.core.validation import Listed, Word
from secgauge.findings.names import Kind
from secgauge.systems.catalog import system_kinds
from secgauge.systems.semgrep_rules import RULE_TESTS
from secgauge.systems.system import System
from secgauge.tracks.settings import Dataset, TrackSettings, formats_of

CODE = "code"
"""The built-in family of source code."""


def built_in(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def bare_name(name: str) -> str:
    if name in ("", ".", "..") or any(mark in name for mark in "/\\\0") or len(name.encode()) > 200:
        raise ValueError("should be a bare file name; remove its folders")
    return name


def _inner_folder(folder: str) -> str:
    if folder.startswith("/") or ".." in folder.split("/"):
        raise ValueError("should lie inside the case's folder; remove the leading / or the ..")
    return folder


class Family(Settings):
    # A change to a built-in family needs none of the keys.
    model_config = ConfigDict(json_schema_extra={"required": []})

    unit: Literal["case", "finding"]
    """What is counted: each case as flagged or not, or each finding."""
    filename: Annotated[str, AfterValidator(bare_name)]
    """The file name of a case that names none."""
    folder: Annotated[str, AfterValidator(_inner_folder)] = ""
    """The folder in which a case's file is put, such as .github/workflows."""
    tolerance: NonNegativeInt = 0
    """How many lines a finding may lie from its truth."""
    task: str = "Find the security flaws in the file."
    """What a model is asked to do with a file."""
    kinds: dict[Word, str] = {}
    """The kinds of finding that a model may report, each with its meaning."""


class Fixtures(Dataset):
    scope: Annotated[list[Kind], Listed] = []
    """Kinds that are labelled wherever they occur, though no case has one."""
    complete: bool = True
    """Whether every flaw in scope is labelled. If not, other findings are `unreviewed`."""


SYSTEMS = system_kinds("scanner")


class ScannerSettings(TrackSettings):
    """Finding leaked secrets, and flaws in code, dependencies, Dockerfiles and workflows."""

    datasets: dict[Name, Fixtures]
    systems: dict[Name, Annotated[System, SYSTEMS]]
    families: dict[Name, Family] = Field({}, validate_default=True)
    """Families of files to add, or changes to the built-in ones."""
    rules: dict[Word, dict[str, Annotated[list[Word], Listed]]] = {}
    """For each tool, the kinds of finding that its rules report. These precede the built-in map."""

    formats = formats_of("scanner")
    dataset_model = Fixtures
    system_kinds = SYSTEMS

    @field_validator("families", mode="before")
    @classmethod
    def _over_the_built_in(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not all(isinstance(v, dict) for v in given.values()):
            return given
        known = built_in("families")
        if isinstance(own := given.get(CODE), dict) and own.keys() >= {"unit", "filename"}:
            # A whole family of this name is the user's own, and its prompts must stay as they are.
            del known[CODE]
        return known | {name: known.get(name, {}) | family for name, family in given.items()}

    @model_validator(mode="after")
    def _families_exist(self) -> "ScannerSettings":
        for name, system in self.systems.items():
            for family in getattr(system, "claims", ()):
                if family not in self.families:
                    remedy = suggest(family, self.families)
                    raise ValueError(f"systems.{name}.claims: {family!r} is unknown; {remedy}")
        return self

    def predicting(self, system: System) -> dict[str, Any]:
        keys = ("filename", "folder", *(("task", "kinds") if system.uses_prompt else ()))
        families = {name: family.fingerprint(*keys) for name, family in self.families.items()}
        return super().predicting(system) | {"layout": families}

    def scoring(self) -> dict[str, Any]:
        scored = ("unit", "tolerance")
        units = {name: each.fingerprint(*scored) for name, each in self.families.items()}
        # Unless they are changed, these stay out of the other families' signatures.
        for name in (CODE, RULE_TESTS):
            if units.get(name) == {key: built_in("families")[name][key] for key in scored}:
                del units[name]
        return {"families": units, "rules": [self.rules, built_in("rules")]}


MODEL = ScannerSettings
