"""The shell commands with which CI installs secgauge and the tools that params.yaml runs."""

import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from importlib.metadata import requires
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.settings import Kind
from secgauge.pipeline import installed
from secgauge.pipeline.places import repository
from secgauge.systems.recipe import PRESETS, read_recipe
from secgauge.tracks.settings import TrackSettings


def install_commands(params: Mapping[str, TrackSettings]) -> list[str]:
    used = [kind for settings in params.values() for kind in settings.kinds().values()]
    words = ["pip", "install", "-r", installed.pins_file().name, *_extras(used)]
    if any(map(_runs_own_project, used)):
        words += ["-e", os.path.relpath(repository())]
    scanners = [line for kind in used for line in _install_preset(kind)]
    return [shlex.join(words), *dict.fromkeys(scanners)]


def _install_preset(tool: Kind) -> Iterator[str]:
    name, version = tool.kind, getattr(tool, "version", None)
    if name not in PRESETS or getattr(tool, "setup", None):
        return
    program = getattr(tool, "executable", None) or name
    recipe = read_recipe(PRESETS[name])
    if program != name or not recipe.pypi:
        remedy = f"Install {name} {version} earlier in this step: {recipe.install}"
        yield f"command -v {shlex.quote(program)} || {{ echo {shlex.quote(remedy)}; exit 1; }}"
    elif f"{name}=={version}" not in read_text(installed.pins_file()).split():
        # An environment of its own, since a scanner's requirements can clash with secgauge's.
        home, package = f'"$TOOLS/{name}"', recipe.pypi + (f"=={version}" if version else "")
        yield f"python -m venv {home}"
        yield f"{home}/bin/pip install {shlex.quote(package)}"
        yield f'ln -sf {home}/bin/{name} "$(dirname "$(command -v secgauge)")"'


def _extras(used: list[Kind]) -> list[str]:
    """The requirements of those of secgauge's extras that the settings need."""
    needed = {extra for kind in used for extra in kind.extras()}
    conditional = [each.partition("; extra == ") for each in requires("secgauge") or []]
    return [requirement for requirement, _, extra in conditional if extra.strip("'\"") in needed]


def _runs_own_project(system: Kind) -> bool:
    """Whether it runs one of the repository's console scripts, or Python beside a package."""
    command = getattr(system, "command", None)
    if not command or getattr(system, "setup", None):
        return False
    path = repository() / "pyproject.toml"
    try:
        project = tomllib.loads(read_text(path)) if path.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}; correct it") from None
    program = Path(shlex.split(command)[0]).name
    poetry = project.get("tool", {}).get("poetry", {})
    if program in {*project.get("project", {}).get("scripts", {}), *poetry.get("scripts", {})}:
        return True
    if path.with_name("setup.py").exists():
        # Its console scripts are known only once it has run.
        return True
    return program.startswith("python") and "build-system" in project
