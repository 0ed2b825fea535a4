"""`kind: scanner`."""

import shlex
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import field_validator

from secgauge.core.digest import digest
from secgauge.core.programs import CommandLine, is_interpreter
from secgauge.core.validation import Listed
from secgauge.execute.executor import Job, Tool
from secgauge.execute.source.settings import OwnCommand
from secgauge.systems.projects import ANY_FAMILY
from secgauge.systems.recipe import Recipe
from secgauge.systems.scanner import Scanner


class OwnScanner(Scanner, OwnCommand):
    """Any other scanner: a command that reads the folder {input} and writes SARIF."""

    exit_codes: Annotated[list[int], Listed] = [0]
    """The exit codes with which it ends a whole scan."""
    version_command: CommandLine | None = None
    """A command that prints its version. Without one, the version is a hash of the program."""

    main_setting = "command"

    @field_validator("command")
    @classmethod
    def _reads_the_cases(cls, command: str) -> str:
        if "{input}" not in command:
            raise ValueError("would not get the cases; put {input} where their folder goes")
        return command

    def recipe(self) -> Recipe:
        return Recipe(
            commands={ANY_FAMILY: shlex.join(shlex.split(self.command)[1:])},
            exit_codes=tuple(self.exit_codes),
            exit_hint=" (if that means findings, add it to `exit_codes`)",
        )

    def families(self) -> Collection[str] | None:
        return self.claims or None

    def tool(self) -> Tool:
        program = shlex.split(self.command)[0]
        script = digest(self.fingerprint("files")) if is_interpreter(program) else None
        # A console script or a build differs from machine to machine, and its source does not.
        if not script and not self.version and (self.source or self.found().is_own_program):
            script = self.found().digest
        asking = shlex.split(self.version_command or "")
        return Tool(program, version_command=asking, pinned=self.version, digest=script)

    def job(self, scratch: Path, family: str = ANY_FAMILY) -> Job:
        return replace(super().job(scratch, family), runs_in_code=False)


SYSTEM = OwnScanner
