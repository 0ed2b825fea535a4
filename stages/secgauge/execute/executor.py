"""Running a command on a folder of code, under limits, and collecting what it wrote."""

import asyncio
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from secgauge.core.digest import digest_path
from secgauge.core.errors import BadInput, Incomplete, ToolFailed
from secgauge.core.limits import MAX_FILE_BYTES, check_size
from secgauge.core.programs import path_in
from secgauge.execute.launcher import LOG_BYTES, Printed, find_program, launch
from secgauge.execute.source.site import WORKSPACE_VARIABLES, Site
from secgauge.execute.source.source import Source

CODE, REPORT = "code", "report"
"""What {input} and {output} are called in a job's scratch folder."""
# How long a program may go on after it has said that it is done.
_GRACE_SECONDS = 30
_VERSION_SECONDS = 120
ANY_VERSION = r"(\d+(\.\d+)+\S*)"
_BASIC_VARIABLES = ("HOME", "PATH", "PYTHONUSERBASE", "SYSTEMROOT", "TMPDIR")

watch = logging.getLogger("secgauge.watch")


@dataclass(frozen=True)
class Tool:
    """A program, as it is found on whichever machine runs it."""

    program: str
    remedy: str = "install it, or correct `command`"
    """What to do if it is not there."""
    version_command: Sequence[str] = ()
    """Prints its version. Where none does, the hash of the program stands for one."""
    pinned: str | None = None
    """The version that it must have."""
    digest: str | None = None
    """The digest of the user's code that it runs, which stands for its hash."""
    known_by_hash: bool = False
    """Whether its hash names it, unless a version is pinned. Some of its builds report none."""
    version_pattern: str = ANY_VERSION
    """Its first group finds the version in what `version_command` prints."""
    inherits_variables: bool = True
    """Whether it gets our environment, or only PATH, HOME and a few like them."""

    def environment(self, site: Site) -> dict[str, str]:
        if self.inherits_variables:
            names = [name for name in os.environ if not name.startswith(WORKSPACE_VARIABLES)]
        else:
            names = [name for name in _BASIC_VARIABLES if name in os.environ]
        return site.environment({name: os.environ[name] for name in names})

    def locate(self, site: Site) -> str:
        path = self.environment(site).get("PATH", "")
        return find_program(_at_home(self.program, site.home), self.remedy, path)

    async def version(self, site: Site) -> str:
        """The installed version. Raises if another one is pinned."""
        program = Path(self.locate(site))
        by_hash = self.pinned.startswith("sha256:") if self.pinned else self.known_by_hash
        reported = None if by_hash else await self.reported_version(site)
        version = reported or f"sha256:{(self.digest or digest_path(program))[:12]}"
        if self.pinned not in (None, version):
            silent = "" if reported or by_hash else " (this build reports no version)"
            raise BadInput(
                f"{self.program} is at {version}{silent}, but its `version` says {self.pinned}; "
                "change the setting, or install that version"
            )
        return version

    async def reported_version(self, site: Site) -> str | None:
        if not self.version_command:
            return None
        words = [_at_home(self.version_command[0], site.home), *self.version_command[1:]]
        printed = Printed()
        async with launch(words, printed, printed, site.home, self.environment(site)) as process:
            process.send(b"", last=True)
            try:
                if await asyncio.wait_for(process.wait(), _VERSION_SECONDS):
                    raise ToolFailed(f"`{' '.join(words)}` failed: {printed.text()[-300:]}")
            except TimeoutError:
                raise Incomplete(f"`{' '.join(words)}` gave no version in time") from None
        found = re.search(self.version_pattern, printed.text())
        return found[1] if found else None


def _found_at_home(word: str, code: Path, home: Path) -> str:
    name = path_in(word)
    if "/" not in name or "{" in word or not name.strip("./"):
        return word
    # Unlike Path.exists, this takes a word that is too long to be a file's name.
    in_code, at_home = (os.path.exists(folder / name) for folder in (code, home))  # noqa: PTH110
    return word.removesuffix(name) + str(home / name) if at_home and not in_code else word


def _at_home(program: str, home: Path) -> str:
    program = program.replace("{home}/", "./")
    return str(home.absolute() / program) if os.sep in program else program


@dataclass(frozen=True)
class Job:
    """One run of a tool.

    In `arguments` and `variables`, {input} stands for the folder of code, {output} for where the
    report goes, {scratch} for the folder that holds both, and {home} for the user's own folder.
    """

    tool: Tool
    arguments: Sequence[str]
    scratch: Path
    timeout: float
    title: str = ""
    """What `--watch` puts before each line of its log."""
    runs_in_code: bool = True
    """Whether it starts in {input}, or else in {home}."""
    variables: Mapping[str, str] = field(default_factory=dict)
    standard_input: str = ""
    prints_report: bool = False
    """Whether its standard output is kept whole, or else is part of its log."""
    also_writes: Sequence[Path] = ()
    """The folders in {input} that hold results, beside {output}."""
    asks_version: bool = False
    finds_own_files: bool = False
    """Whether an argument with a / in it is looked for in {home}, if {input} does not have it."""
    done_line: str | None = None
    """A pattern for the line after which it has finished, even if it then hangs."""
    fatal_line: str | None = None
    """A pattern for a line that makes the run void, whatever its exit code."""

    def report(self) -> str | None:
        """What it wrote to {output}, which some tools take for a folder."""
        output = self.scratch / REPORT
        file = next(output.glob("*.sarif"), output) if output.is_dir() else output
        return file.read_text("utf-8-sig", "replace") if file.is_file() else None

    def written(self) -> Iterator[Path]:
        """The files that hold its results."""
        for place in (
            self.scratch / REPORT,
            *(self.scratch / CODE / it for it in self.also_writes),
        ):
            files = (path for path in (place, *sorted(place.rglob("*"))) if path.is_file())
            yield from (path for path in files if path.resolve().is_relative_to(self.scratch))


@dataclass(frozen=True)
class Outcome:
    """How a job ended. No text of it, here or in its files, holds a secret or a temporary path."""

    exit_code: int | None
    """None if it had to be ended."""
    output: str
    log: str
    is_whole: bool
    """Whether `log` is all of its log, or only the end."""
    version: str | None = None


class Executor:
    """Runs jobs on this machine. To run them elsewhere, override `run`."""

    def __init__(self, source: Source) -> None:
        self._source = source

    async def run(self, job: Job) -> Outcome:
        if not any(path.is_file() for path in (job.scratch / CODE).rglob("*")):
            raise Incomplete("there is no file to give to the tool; check the case's code")
        site = await self._source.site()
        if not job.asks_version:
            return await self._run(job, site)
        # Finding the version can take as long as the job, which waits for it only under a pin.
        if job.tool.pinned:
            version = await job.tool.version(site)
            return replace(await self._run(job, site), version=version)
        version, outcome = await asyncio.gather(job.tool.version(site), self._run(job, site))
        return replace(outcome, version=version)

    async def _run(self, job: Job, site: Site) -> Outcome:
        code, loop = job.scratch / CODE, asyncio.get_running_loop()
        places = {"input": code, "output": code.with_name(REPORT), "scratch": job.scratch}
        places["home"] = site.home

        def filled(text: str) -> str:
            return re.sub(rf"\{{({'|'.join(places)})\}}", lambda it: str(places[it[1]]), text)

        def follow(line: str) -> None:
            watch.info("%s | %s", job.title, line)
            if job.fatal_line and (fatal := re.search(job.fatal_line, line)):
                raise BadInput(f"{job.tool.program}: {fatal[0][:300]}; correct its settings")
            if job.done_line and running:
                done = re.search(job.done_line, line)
                limit.reschedule(min(deadline, loop.time() + _GRACE_SECONDS) if done else deadline)

        folder = code if job.runs_in_code else site.home
        # In another locale, a tool written in Python skips the files that it cannot decode.
        environment = job.tool.environment(site) | {"PWD": str(folder), "PYTHONUTF8": "1"}
        environment |= {name: filled(value) for name, value in job.variables.items()}
        arguments = job.arguments
        if job.finds_own_files:
            arguments = [_found_at_home(word, code, site.home) for word in arguments]
        words = [job.tool.locate(site), *map(filled, arguments)]
        followed = job.done_line or job.fatal_line or watch.isEnabledFor(logging.INFO)
        log = Printed(LOG_BYTES, follow if followed else None)
        output = Printed(MAX_FILE_BYTES) if job.prints_report else log
        deadline, exit_code, running = loop.time() + job.timeout, None, False
        async with launch(words, output, log, folder, environment) as process:
            process.send(job.standard_input.encode(), last=True)
            try:
                async with asyncio.timeout_at(deadline) as limit:
                    running = True
                    exit_code = await process.wait()
            except TimeoutError:
                pass
            finally:
                running = False
        if job.prints_report and not output.is_whole:
            raise ToolFailed(f"{job.tool.program} printed over {MAX_FILE_BYTES:,} bytes")

        def portable(text: str) -> str:
            return text.replace(f"file://{code}/", "").replace(f"{code}/", "")

        for path in job.written():
            check_size(f"what {job.tool.program} wrote", path.stat().st_size)
            text = path.read_bytes().decode(errors="surrogateescape")
            path.write_bytes(log.redact(portable(text)).encode(errors="surrogateescape"))
        printed = portable(output.text()) if job.prints_report else ""
        return Outcome(exit_code, printed, portable(log.text()), log.is_whole)
