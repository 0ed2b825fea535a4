"""How to run a scanner, as data. A preset is a TOML file with these keys."""

import re
import shlex
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import read_text
from secgauge.core.registry import Registry
from secgauge.core.settings import Settings
from secgauge.core.validation import validate
from secgauge.execute.executor import ANY_VERSION

# Made up, and in pieces so that no file of ours is a finding itself.
_TOKEN = "gh" + "p_Zq8Rk3LmX7vT" + "n2WbYc5HdJ9s" + "Fp4GaE6uNo1i"


class Recipe(Settings):
    """A built-in one runs its tool offline, with telemetry and secret verification off."""

    commands: dict[str, str]
    """By family, or `*` for any source code: its arguments. It runs in the folder of the cases."""
    install: str = ""
    """The command that installs it."""
    pypi: str = ""
    """Its package, if its own makers publish one on PyPI. CI installs that."""
    report: str = "sarif"
    """The parser of its report, which is {output} if a command names that, else what it prints."""
    exit_codes: tuple[int, ...] = (0,)
    """The exit codes of a scan that worked, with or without findings."""
    exit_hint: str = ""
    """What to add to the message after any other exit code."""
    no_input_code: int | None = None
    """Its exit code when no file was one that it reads."""
    version: str = "--version"
    """The arguments that print its version. Where it prints none, its hash stands for one."""
    version_pattern: str = ANY_VERSION
    """Its first group finds the version in what it prints."""
    known_by_hash: bool = False
    """Whether its hash names it in a signature, unless a version is pinned."""
    config: str | None = None
    """The option that takes the user's configuration."""
    extra: str | None = None
    """An optional part that it needs, and that its `--help` names only when that is installed."""
    includes: str | None = None
    """A pattern whose first group finds the path of another file that a configuration reads."""
    needs_config: bool = False
    """Whether it has no rules of its own, so that the user must give `config`."""
    canaries: dict[
        str, Annotated[str, AfterValidator(lambda it: it.replace("{token}", _TOKEN))]
    ] = {}
    """By family, a text that it must flag. Under a file name where it does not, it is blind."""
    reads: str | None = None
    """A pattern for the paths that its log says it read. Any other was skipped."""
    skips: str | None = None
    """A pattern for the paths that its log says it skipped."""
    checks_every_file: tuple[str, ...] = ()
    """The families in which its default rules pass or fail on each file that it can parse."""
    fails: str | None = None
    """A pattern for a line of its log that makes the whole scan void, whatever its exit code."""
    environment: dict[str, str] = {}
    """The environment variables to set for it."""
    database_folders: tuple[str, ...] = ()
    """The folders in {scratch} where it looks for the user's `database`."""


@cache
def read_recipe(path: Path) -> Recipe:
    return validate(Recipe, tomllib.loads(read_text(path)), str(path))


def _check_preset(path: object) -> None:
    from secgauge.findings.reports import PARSERS

    if not isinstance(path, Path):
        raise BadInput("it should be a pathlib.Path to a TOML file")
    recipe = read_recipe(path)
    if recipe.report not in PARSERS:
        raise BadInput(f"{path}: report: unknown; {suggest(recipe.report, PARSERS)}")
    if not recipe.commands or not all(map(shlex.split, recipe.commands.values())):
        raise BadInput(f"{path}: commands: empty; give its arguments")
    for pattern in filter(None, [recipe.reads, recipe.skips, recipe.fails]):
        re.compile(pattern)


PRESETS = Registry("secgauge.presets", "secgauge.systems.presets", _check_preset)
