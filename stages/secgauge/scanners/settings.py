"""The settings of a scanner that is run here."""

from typing import Annotated, Literal

from pydantic import PositiveFloat, PositiveInt, field_validator, model_validator

from secgauge.core.errors import suggest
from secgauge.core.programs import CommandLine, Distributable, Program
from secgauge.core.settings import Texts, UserFile
from secgauge.core.validation import Listed
from secgauge.scanners.presets import ANY_FAMILY, PRESETS


class Tool(Distributable):
    """A scanner that is run here."""

    claims: Texts = []
    """The families that it is scored on; all that it knows if empty."""
    version: str | None = None
    """A run with any other version is refused."""
    timeout: PositiveFloat = 600
    shard_size: PositiveInt = 5000
    """The most cases that one process scans."""

    operational = Distributable.operational | {"shard_size", "timeout", "executable"}
    pins = ("version",)

    def deterministic_by_default(self, prompted: bool) -> bool:
        return True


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
        for family in self.claims:
            if not recipe.commands.keys() & {family, ANY_FAMILY}:
                remedy = suggest(family, recipe.commands)
                raise ValueError(f"claims: {self.kind} does not scan {family!r}; {remedy}")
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
