"""Running a scanner's process. What it wrote is read elsewhere."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.programs import is_interpreter
from secgauge.findings.sarif import errors_in
from secgauge.scanners.complaints import complaint
from secgauge.scanners.presets import ANY_FAMILY, PRESETS, Recipe
from secgauge.scanners.settings import Preset, Scanner

# A preset gets no other variable, since tools take settings and tokens from their own.
_INHERITED = ("HOME", "PATH", "PYTHONUSERBASE", "SYSTEMROOT", "TMPDIR")


class NothingRead(Incomplete):
    """The scanner works, but none of the files is one that it reads."""


@dataclass(frozen=True)
class Capture:
    report: str
    printed: str
    log: str


class Runnable:
    def __init__(self, system: Preset | Scanner) -> None:
        self._system = system
        if isinstance(system, Preset):
            self.name: str = system.kind
            self.recipe = PRESETS[system.kind]
            self._program = _find(system.executable or system.kind, self.recipe.install)
            self._environment = {key: os.environ[key] for key in _INHERITED if key in os.environ}
        else:
            self.name, *words = shlex.split(system.command)
            self.recipe = Recipe(
                {ANY_FAMILY: shlex.join(words)}, exit_codes=tuple(system.exit_codes)
            )
            self._program = _find(self.name, "or correct `command`")
            self._environment = dict(os.environ)

    def without_config(self) -> "Runnable | None":
        """The same preset with its default rules. None if it already has them."""
        system = self._system
        if isinstance(system, Preset) and system.config:
            return Runnable(system.model_copy(update={"config": None}))
        return None

    def version(self) -> str:
        """The installed version, which must be the pinned one if there is a pin."""
        system = self._system
        words: list[str] = []
        if isinstance(system, Scanner) and system.version_command:
            name, *options = shlex.split(system.version_command)
            words = [_find(name, "or correct `version_command`"), *options]
        elif isinstance(system, Preset) and self.recipe.version:
            words = [self._program, *shlex.split(self.recipe.version)]
        found = re.search(r"\d+(\.\d+)+\S*", " ".join(self._run(words))) if words else None
        version = found[0] if found else f"sha256:{self._hash()[:12]}"
        if system.version not in (None, version):
            raise BadInput(
                f"{self.name} is at {version}, but its `version` says {system.version}; "
                "change the setting, or install that version"
            )
        return version

    def signature(self) -> str:
        """The kind, its version and the digest of how it is set up."""
        setup = self._system.fingerprint("config", "database", "command", "files")
        return f"{self._system.kind}@{self.version()}" + (f"+{short(digest(setup))}" * bool(setup))

    def _hash(self) -> str:
        if isinstance(self._system, Scanner) and is_interpreter(self.name):
            return digest(self._system.fingerprint("files"))
        return digest_path(Path(self._program))

    def capture(self, family: str, cases: Path, scratch: Path) -> Capture:
        system, recipe, output = self._system, self.recipe, scratch / f"{family}.report"
        command = recipe.commands.get(family) or recipe.commands[ANY_FAMILY]
        places = {"input": cases, "output": output, "scratch": scratch}

        def filled(text: str) -> str:
            return re.sub(r"\{(input|output|scratch)\}", lambda it: str(places[it[1]]), text)

        words = [self._program, *map(filled, shlex.split(command))]
        if isinstance(system, Preset) and system.config:
            words.append(f"{recipe.config}={system.config.resolve()}")
        extra = {key: filled(value) for key, value in recipe.environment.items()}
        # Some tools skip, in silence, whatever lies outside the folder that they run in.
        folder = cases if isinstance(system, Preset) else None
        try:
            printed, log = self._run(words, recipe.exit_codes, folder, extra)
        except Incomplete as error:
            # Semgrep names a broken rule only in its report.
            if errors := errors_in(_written(output) or ""):
                raise type(error)(f"{error} Its report says: {errors}") from None
            raise
        if recipe.fails and (failure := re.search(recipe.fails, log)):
            raise BadInput(f"{self.name} {failure[0]}; add what is missing to its settings")
        if "{output}" not in command:
            return Capture(printed, printed, log)
        report = _written(output)
        if report is None:
            raise Incomplete(f"{self.name} wrote no report. {complaint(printed, log)}")
        return Capture(report, printed, log)

    def _run(
        self,
        words: Sequence[str],
        exit_codes: Collection[int] = (0,),
        folder: Path | None = None,
        extra: Mapping[str, str] = {},
    ) -> tuple[str, str]:
        """A crash or a timeout is raised, so that it is never taken for silence."""
        timeout = self._system.timeout
        with subprocess.Popen(
            words,
            cwd=folder,
            # In another locale, a tool written in Python skips the files that it cannot decode.
            env={**self._environment, **extra, "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                printed, log = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                raise Incomplete(f"{self.name} passed its `timeout` of {timeout:g} s") from None
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode not in exit_codes:
            hint = " If that means findings, add it to `exit_codes`" * isinstance(
                self._system, Scanner
            )
            error = NothingRead if process.returncode == self.recipe.no_input_code else Incomplete
            said = complaint(printed, log)
            raise error(f"{self.name} exited with {process.returncode}. {said}{hint}")
        return printed, log


def _find(name: str, remedy: str) -> str:
    # After PATH, the tools that were installed with secgauge.
    places = os.pathsep.join([os.environ.get("PATH", ""), sysconfig.get_path("scripts")])
    program = shutil.which(name, path=places)
    if program is None:
        raise BadInput(f"{name} is not on PATH; install it: {remedy}")
    return str(Path(program).absolute())


def _written(output: Path) -> str | None:
    # Some tools take the path for a folder.
    file = next(output.glob("*.sarif"), output) if output.is_dir() else output
    return file.read_text("utf-8-sig", "replace") if file.is_file() else None
