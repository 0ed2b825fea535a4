"""Where a program runs from: this checkout, or a copy in which its `setup` has run."""

import asyncio
import fcntl
import json
import logging
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from secgauge.core.digest import digest
from secgauge.core.errors import ToolFailed
from secgauge.core.files import write_files
from secgauge.core.git import git
from secgauge.execute.launcher import LOG_BYTES, Printed, launch

WORKSPACE_VARIABLES = ("DVC_", "GIT_DIR", "GIT_INDEX", "GIT_WORK", "OLDPWD", "SECGAUGE_ORIGINAL")
"""These would lead a program to the workspace, which holds the truths."""
_REDIRECT = Path(__file__).parents[1] / "redirect"
_VERSIONS_KEPT = 3
_SETUP_SECONDS = 3600
_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)
_in_use: dict[Path, IO[str]] = {}
"""A shared lock on each copy that this process has used, so that no other run removes it."""


@dataclass(frozen=True)
class Site:
    home: Path = field(default_factory=Path.cwd)
    """The folder from which the paths in the program's settings start."""
    checkouts: Sequence[Path] = ()
    """The top of the checkout to run, and then those whose code must not run."""
    moved: Mapping[str, Path] = field(default_factory=dict)
    """The entries of PATH and PYTHONPATH that give way to others."""
    import_roots: Sequence[Path] = ()
    virtual_environment: Path | None = None

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        variables = dict(inherited)
        first = {"PATH": [], "PYTHONPATH": [*self.import_roots]}
        if len(self.checkouts) > 1:
            first["PYTHONPATH"].insert(0, _REDIRECT)
            variables["SECGAUGE_CHECKOUTS"] = json.dumps(list(map(str, self.checkouts)))
        if own := self.virtual_environment:
            first["PATH"].append(own / "bin")
            variables.pop("PYTHONHOME", None)
            names = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "npm_config_prefix")
            variables |= dict.fromkeys(names, str(own)) | {"GOBIN": str(own / "bin")}
            variables["CARGO_INSTALL_ROOT"] = str(own)
        for name, folders in first.items():
            entries = variables[name].split(os.pathsep) if variables.get(name) else []
            if joined := [*folders, *(self.moved.get(entry, entry) for entry in entries)]:
                variables[name] = os.pathsep.join(map(str, joined))
        return variables


@dataclass(frozen=True)
class Setup:
    """A command that installs or builds one version of a tool."""

    command: str
    version: str
    folder: Path
    """Holds the tool's versions, each with a copy of its source and a virtual environment."""

    def place(self) -> Path:
        return self.folder / digest([self.version, sys.version, sys.base_prefix])[:16]

    async def run_once(self, top: Path, files: Sequence[Path], site: Site) -> None:
        """Copy `files` from under `top` to the site, and run the command there."""
        place = self.place()
        if not (self.folder.parent / ".gitignore").exists():
            write_files(self.folder.parent, {".gitignore": b"*\n"})
        self.folder.mkdir(exist_ok=True)
        if place not in _in_use:
            _in_use[place] = place.with_suffix(".used").open("w")
            fcntl.flock(_in_use[place], fcntl.LOCK_SH)
        with place.with_suffix(".lock").open("w") as lock:
            while not _try_to_lock(lock):
                await asyncio.sleep(_POLL_SECONDS)
            if not (place / "done").exists():
                shutil.rmtree(place, ignore_errors=True)
                await self._build(top, files, site)
                (place / "done").touch()
                self._remove_old_versions()

    async def _build(self, top: Path, files: Sequence[Path], site: Site) -> None:
        log.info("setting up: %s", self.command)
        copy = site.checkouts[0]
        site.home.mkdir(parents=True)
        for name in files:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(top / name, copy / name)
        # Build tools look upwards for a repository, and would find one that ignores this copy.
        if shutil.which("git"):
            git("init", "--quiet", folder=copy)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(WORKSPACE_VARIABLES)}
        environment = site.environment(inherited) | {"PWD": str(site.home)}
        # With PYTHONPATH, pip would take a package for installed that the copy does not have.
        environment.pop("PYTHONPATH", None)
        creating = [sys.executable, "-m", "venv", str(site.virtual_environment)]
        for words in (creating, ["sh", "-ec", self.command]):
            printed = Printed(LOG_BYTES)
            async with launch(words, printed, printed, site.home, environment) as process:
                process.send(b"", last=True)
                try:
                    code = await asyncio.wait_for(process.wait(), _SETUP_SECONDS)
                    ending = f"exited with {code}" if code else None
                except TimeoutError:
                    ending = f"did not end in {_SETUP_SECONDS} s"
            if ending:
                said = " | ".join(filter(None, map(str.strip, printed.text().splitlines()[-20:])))
                raise ToolFailed(
                    f"`setup` ({self.command}) {ending} in a copy of the `source`: {said[-1500:]}"
                )

    def _remove_old_versions(self) -> None:
        marks = sorted(self.folder.glob("*.used"), key=lambda it: it.stat().st_mtime_ns)
        for mark in marks[:-_VERSIONS_KEPT]:
            with suppress(FileNotFoundError), mark.open() as lock:
                if _try_to_lock(lock):
                    (mark.with_suffix("") / "done").unlink(missing_ok=True)
                    shutil.rmtree(mark.with_suffix(""), ignore_errors=True)


def _try_to_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
