"""The scanner track's part of params.yaml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from secgauge.core.errors import suggest
from secgauge.core.programs import CommandLine, Program
from secgauge.core.settings import Kind, Name, Recording, Settings, Texts, UserFile
from secgauge.core.validation import Listed, Word
from secgauge.providers.settings import Asked, ModelKind
from secgauge.tracks.scanner.presets import ANY_FAMILY, PRESETS
from secgauge.tracks.settings import Dataset, TrackSettings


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
    unit: Literal["case", "finding"]
    filename: Annotated[str, AfterValidator(bare_name)]
    """For a case that names none."""
    folder: Annotated[str, AfterValidator(_inner_folder)] = ""
    tolerance: NonNegativeInt = 0
    """How many lines a finding may lie from its truth."""
    task: str = "Find the security flaws in the file."
    kinds: dict[Word, str] = {}


class Fixtures(Dataset):
    scope: Annotated[list[Word], Listed] = []
    """Kinds that are labelled wherever they occur, though no case has one."""

    @model_validator(mode="before")
    @classmethod
    def _known_tuning(cls, data: Any) -> Any:
        tuned = isinstance(data, dict) and data.get("format") == "securevibe"
        return {"tuned_tool": "SecureVibe"} | data if tuned else data


class Tool(Kind):
    """A scanner that is run here."""

    families: Texts = []
    version: str | None = None
    """A run with any other version is refused."""
    timeout: PositiveFloat = 600

    operational = Kind.operational | {"timeout", "executable"}
    pins = ("version",)


class Preset(Tool):
    kind: Literal[
        "bandit",
        "checkov",
        "detect-secrets",
        "gitleaks",
        "osv-scanner",
        "semgrep",
        "trivy",
        "trufflehog",
        "zizmor",
    ]
    executable: str | None = None
    config: UserFile | None = None
    database: UserFile | None = None
    """OSV records, of which osv-scanner's offline database is made."""

    @model_validator(mode="after")
    def _fits_the_tool(self) -> "Preset":
        recipe = PRESETS[self.kind]
        if self.config and not recipe.config:
            raise ValueError(f"{self.kind} takes no `config` here; run it as `kind: scanner`")
        if self.kind == "semgrep" and not self.config:
            raise ValueError("semgrep runs offline, so it needs rules; name them in `config`")
        if (self.kind == "osv-scanner") != (self.database is not None):
            raise ValueError(
                "`database` names the OSV records that osv-scanner, and it alone, needs"
            )
        for family in self.families:
            if not recipe.commands.keys() & {family, ANY_FAMILY}:
                remedy = suggest(family, recipe.commands)
                raise ValueError(f"families: {self.kind} does not scan {family!r}; {remedy}")
        return self


class Scanner(Tool, Program):
    """Any other scanner: a command that reads the folder {input} and writes SARIF."""

    kind: Literal["scanner"]
    exit_codes: Annotated[list[int], Listed] = [0]
    version_command: CommandLine | None = None

    main_setting = "command"

    @field_validator("command")
    @classmethod
    def _reads_the_cases(cls, command: str) -> str:
        if "{input}" not in command:
            raise ValueError("would not get the cases; put {input} where their folder goes")
        return command


class Sarif(Recording):
    kind: Literal["sarif"]
    families: Texts = []


System = Preset | Scanner | Sarif | ModelKind


class ScannerSettings(TrackSettings):
    datasets: dict[Name, Fixtures]
    systems: dict[Name, Annotated[System, Field(discriminator="kind")]]
    families: dict[Name, Family] = Field({}, validate_default=True)
    rules: dict[Word, dict[str, Annotated[list[Word], Listed]]] = {}
    """For each tool, the kinds that its rules report, before those in rules.toml."""

    formats = ("securevibe",)
    dataset_model = Fixtures
    system_kinds = System

    @field_validator("families", mode="before")
    @classmethod
    def _over_the_built_in(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not all(isinstance(v, dict) for v in given.values()):
            return given
        known = built_in("families")
        return known | {name: known.get(name, {}) | family for name, family in given.items()}

    @model_validator(mode="after")
    def _families_exist(self) -> "ScannerSettings":
        for name, system in self.systems.items():
            for family in getattr(system, "families", ()):
                if family not in self.families:
                    remedy = suggest(family, self.families)
                    raise ValueError(f"systems.{name}.families: {family!r} is unknown; {remedy}")
        return self

    def predicting(self, system: Any) -> dict[str, Any]:
        keys = ("filename", "folder", *(("task", "kinds") if isinstance(system, Asked) else ()))
        families = {name: family.fingerprint(*keys) for name, family in self.families.items()}
        return super().predicting(system) | {"layout": families}

    def scoring(self) -> dict[str, Any]:
        units = {
            name: each.fingerprint("unit", "tolerance") for name, each in self.families.items()
        }
        return {"families": units, "rules": [self.rules, built_in("rules")]}


MODEL = ScannerSettings
