"""Running one auditor's process on one contest. Silence is never an audit that found nothing."""

import asyncio
import json
import logging
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.files import read_text
from secgauge.providers.child import child, end_group, find_program
from secgauge.runner.remote import Folder
from secgauge.tracks.contest.findings import Audit, parse_report
from secgauge.tracks.contest.settings import Auditor, Opencode
from secgauge.tracks.contest.vigilo import FOLDER, vigilo_findings

_OPENCODE = {
    "OPENCODE_CONFIG_CONTENT": '{"share": "disabled"}',
    "OPENCODE_AUTO_SHARE": "false",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
}
# opencode may hang once it has finished.
_GRACE_SECONDS = 30
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")

watch = logging.getLogger("secgauge.watch")


@dataclass(frozen=True)
class Failed:
    cause: str
    written: dict[str, bytes]
    """It may have been paid for, so what it wrote is kept for its user."""


Audited = tuple[Audit, float | None]
"""With the cost, if the auditor states it."""


async def audit(system: Auditor | Opencode, contest: str, code: Folder) -> Audited | Failed:
    try:
        return await _audit(system, contest, code.path)
    except Incomplete as error:
        files = {code.path.with_name("report"): "report"}
        files |= {
            it: it.relative_to(code.path).as_posix() for it in (code.path / FOLDER).rglob("*")
        }
        return Failed(
            str(error), {name: it.read_bytes() for it, name in files.items() if it.is_file()}
        )


def installed_version(system: Opencode) -> str:
    words = [find_program(system.executable), "--version"]
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, check=False
    )
    found = re.search(r"\d+(\.\d+)+\S*", done.stdout)
    if not found or system.version not in (None, found[0]):
        raise BadInput(
            f"{system.executable} is at {found[0] if found else 'no known version'}, and its "
            f"`version` says {system.version}; change the setting, or install that version"
        )
    return found[0]


async def _audit(system: Auditor | Opencode, contest: str, code: Path) -> Audited:
    cost, report = None, code.with_name("report")
    if isinstance(system, Opencode):
        cost = await _opencode(system, contest, code)
    else:
        await _command(system, contest, code, report)
    try:
        if report.is_file():
            # The temporary folder would make every run's findings differ.
            text = re.sub(rf"(file://)?{re.escape(str(code))}/", "", read_text(report))
            return parse_report(_redacted(text), "its report", contest), cost
        if (code / FOLDER).is_dir():
            return Audit(contest=contest, findings=vigilo_findings(code / FOLDER, _redacted)), cost
    except BadInput as error:
        raise Incomplete(str(error)) from None
    raise Incomplete(f"the auditor left neither a report nor {FOLDER}")


async def _command(system: Auditor, contest: str, code: Path, report: Path) -> None:
    places = {"input": code, "output": report}
    # It runs in the code's folder, where the user's own files are not.
    own = {str(path): str(path.absolute()) for path in system.named_files()}
    words = []
    for word in shlex.split(system.command):
        option, equals, name = word.rpartition("=") if word.startswith("-") else ("", "", word)
        word = option + equals + own.get(str(Path(name)), name)
        words.append(re.sub(r"\{(input|output)\}", lambda it: str(places[it[1]]), word))
    status, last = await _run(words, contest, code, system.timeout)
    if status not in system.exit_codes:
        raise Incomplete(f"the auditor exited with {status}, which is not in `exit_codes`: {last}")


async def _opencode(system: Opencode, contest: str, code: Path) -> float | None:
    """Its exit code misleads both ways, so only its events count."""
    installed_version(system)
    words = [system.executable, "run", "--format=json", f"--dir={code}"]
    options = {"model": system.model, "agent": system.agent, "command": system.slash_command}
    words += [f"--{name}={value}" for name, value in options.items() if value]
    costs: list[float | None] = []
    finished = False

    def follow(line: str) -> bool:
        nonlocal finished
        if "Falling back to default agent" in line:
            raise Incomplete(f"opencode has no agent {system.agent!r}")
        with suppress(ValueError, LookupError, TypeError):
            event = json.loads(line)
            if event["type"] == "error":
                raise Incomplete(f"opencode failed: {json.dumps(event.get('error'))[:300]}")
            if event["type"] in ("step_start", "step_finish"):
                finished = event["type"] == "step_finish" and event["part"]["reason"] == "stop"
                costs.append(event["part"].get("cost") if event["type"] == "step_finish" else 0.0)
        return finished

    prompt = system.instructions()
    _, last = await _run(words, contest, code, system.timeout, prompt, _OPENCODE, follow)
    if not finished:
        raise Incomplete(f"opencode ended before it had finished: {last}")
    return None if None in costs else sum(filter(None, costs))


async def _run(
    words: Sequence[str],
    contest: str,
    code: Path,
    seconds: float,
    prompt: str = "",
    variables: Mapping[str, str] = {},
    follow: Callable[[str], bool] = lambda line: False,
) -> tuple[int | None, str]:
    """The exit code and the last line. `follow` says after each line whether the work is done."""
    # These would lead it to the workspace, which holds the truths.
    own = ("DVC_", "GIT_DIR", "GIT_INDEX", "GIT_WORK", "OLDPWD")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(own)}
    environment |= {**variables, "PWD": str(code)}
    last, done, clock = "", False, asyncio.get_running_loop().time
    deadline, both = clock() + seconds, asyncio.subprocess.STDOUT
    async with child(words, folder=str(code), environment=environment, stderr=both) as it:
        assert it.stdin and it.stdout
        it.stdin.write(prompt.encode())
        it.stdin.close()
        reaper = asyncio.create_task(_end_leftovers(it))
        try:
            async with asyncio.timeout_at(deadline) as limit:
                async for raw in it.stdout:
                    line = _redacted(raw.decode(errors="replace").rstrip())
                    watch.info("%s | %s", contest, line)
                    last, done = line or last, follow(line)
                    limit.reschedule(clock() + _GRACE_SECONDS if done else deadline)
                await it.wait()
        except TimeoutError:
            if not done:
                raise Incomplete(f"the auditor passed its `timeout` of {seconds:g} s") from None
        finally:
            reaper.cancel()
    return it.returncode, last[:300]


async def _end_leftovers(process: asyncio.subprocess.Process) -> None:
    """What it left running holds its output open, and `wait` waits for that too."""
    while process.returncode is None:
        await asyncio.sleep(0.2)
    end_group(process)


def _redacted(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 16 and _SECRET.search(name):
            text = text.replace(value, "[key]")
    return text
