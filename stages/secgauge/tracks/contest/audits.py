"""Auditing contests side by side. Each finished audit is journalled, and never run again."""

import asyncio
import json
import re
import shutil
import subprocess
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.providers.child import find_program
from secgauge.runner.journal import Export, Journal, encode
from secgauge.runner.progress import Progress
from secgauge.runner.session import Runner
from secgauge.tracks.contest.auditors import audit
from secgauge.tracks.contest.checkout import Code, checked_out
from secgauge.tracks.contest.settings import Auditor, Checkout, Opencode
from secgauge.tracks.contest.vigilo import FOLDER

Codebases = Mapping[str, list[Row]]
"""By contest."""


def each_contest(
    contests: Codebases,
    work: Callable[[str, Code], Awaitable[Row]],
    settings: Checkout,
    runner: Runner,
    at_once: int = 4,
) -> dict[str, Row]:
    """`work` on each contest's code. One that fails stops no other, and is named at the end."""
    done: dict[str, Row] = {}
    failed: dict[str, Incomplete] = {}
    queue, progress = iter(contests.items()), Progress(runner.title, len(contests))

    async def worker() -> None:
        for name, codebases in queue:
            try:
                with ExitStack() as stack:
                    checkout = checked_out(codebases, settings, runner)
                    code = await asyncio.to_thread(stack.enter_context, checkout)
                    done[name] = await work(name, code)
                progress.done += 1
            except Incomplete as error:
                failed[name] = error

    async def workers() -> None:
        await asyncio.gather(*(worker() for _ in range(at_once)))

    with runner.watch(progress):
        asyncio.run(workers())
    if failed:
        causes = "; ".join(f"{name}: {failed[name]}" for name in sorted(failed))
        raise Incomplete(
            f"{len(failed)} contests are open, and `only` can leave them out. {causes}"
        )
    return done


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


class Audits:
    def __init__(self, system: Auditor | Opencode, settings: Checkout, runner: Runner) -> None:
        self._system, self._settings, self._runner = system, settings, runner
        self._identity = system.fingerprint()
        if isinstance(system, Opencode):
            self._identity["version"] = system.version or installed_version(system)
        self._journal = Journal(runner.journal, self._identity)
        self._lines = self._journal.load()
        self._used: set[str] = set()

    def run(self, contests: Codebases) -> list[Row]:
        keys = {
            name: digest([name, codebases, self._settings.fingerprint("submodules", "withhold")])
            for name, codebases in contests.items()
        }
        self._used |= set(keys.values())
        missing = {name: contests[name] for name, key in keys.items() if key not in self._lines}
        if missing and self._runner.dry is None:
            self._audit(missing, keys)
        return [
            {"contest": name}
            | (
                json.loads(self._lines[key])["response"]
                if key in self._lines
                else {"status": Status.UNRECORDED, "findings": []}
            )
            for name, key in keys.items()
        ]

    def _audit(self, contests: Codebases, keys: Mapping[str, str]) -> None:
        system = self._system
        if self._runner.forbid:
            raise self._runner.forbid
        if isinstance(system, Opencode):
            installed_version(system)

        async def work(name: str, code: Code) -> Row:
            try:
                found, cost = await audit(system, name, code)
            except Incomplete as error:
                raise Incomplete(f"{error}{self._salvage(code, keys[name])}") from None
            findings = [each.model_dump() for each in sorted(found, key=lambda each: each.id)]
            row = {"status": Status.OK, "findings": findings, "cost_usd": cost}
            self._lines[keys[name]] = encode(keys[name], None, row | code.facts(findings))
            self._journal.append(self._lines[keys[name]])
            return row

        try:
            each_contest(contests, work, self._settings, self._runner, system.concurrency)
        finally:
            self._journal.close()

    def _salvage(self, code: Code, key: str) -> str:
        """A failed audit may have been paid for, so what it wrote is kept for its user."""
        written = [
            each
            for each in (code.folder / FOLDER, code.folder.with_name("report"))
            if each.exists()
        ]
        if not written:
            return ""
        kept = self._runner.journal.with_name("failed") / short(digest([self._identity, key]))
        shutil.rmtree(kept, ignore_errors=True)
        (kept / FOLDER).parent.mkdir(parents=True)
        (kept.parent / ".gitignore").write_text("*\n")
        for path in written:
            shutil.move(path, kept / (FOLDER if path.is_dir() else Path(path.name)))
        return f" (what it wrote is in {kept})"

    def export(self) -> bytes:
        return bytes(
            Export(self._identity, {k: v for k, v in self._lines.items() if k in self._used})
        )

    def version(self) -> str:
        model = self._identity.get("model")
        return f"{self._system.kind}{f':{model}' if model else ''}@{short(digest(self._identity))}"
