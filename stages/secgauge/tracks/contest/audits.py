"""Auditing contests side by side. Each finished audit is journalled, and never run again."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack, closing

from secgauge.core.digest import digest, short
from secgauge.core.errors import Incomplete
from secgauge.core.files import replace_folder
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.runner.estimate import Tally
from secgauge.runner.journal import Export, Journal, encode
from secgauge.runner.pool import pool
from secgauge.runner.progress import Progress
from secgauge.runner.remote import Folder
from secgauge.runner.session import Runner
from secgauge.tracks.contest.auditors import Failed, audit, installed_version
from secgauge.tracks.contest.checkout import Code, checked_out
from secgauge.tracks.contest.settings import Auditor, Checkout, Opencode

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


def _undamaged(line: bytes) -> bytes | None:
    try:
        json.loads(line)
    except ValueError:
        return None
    return line


class Audits:
    def __init__(self, system: Auditor | Opencode, settings: Checkout, runner: Runner) -> None:
        self._system, self._settings, self._runner = system, settings, runner
        self._identity = system.fingerprint()
        if isinstance(system, Opencode):
            self._identity["version"] = system.version or installed_version(system)
        self._journal = Journal(runner.journal, self._identity, runner.find)
        self._used: dict[str, bytes] = {}

    def run(self, contests: Codebases) -> list[Row]:
        keys = {
            name: digest([name, codebases, self._settings.fingerprint("submodules", "withhold")])
            for name, codebases in contests.items()
        }
        with closing(self._journal):
            missing = {name: contests[name] for name in keys if not self._recall(keys[name])}
            if self._runner.dry is not None:
                tally = Tally(stored=dict.fromkeys(self._used))
                for name in missing:
                    tally.add_missing(keys[name], None, 0, self._journal.unsearched)
                self._runner.dry.append(tally)
            elif missing:
                self._audit(missing, keys)
        return [
            {"contest": name}
            | (
                json.loads(self._used[key])["response"]
                if key in self._used
                else {"status": Status.UNRECORDED, "findings": []}
            )
            for name, key in keys.items()
        ]

    def _recall(self, key: str) -> bool:
        if line := self._journal.recall(key, _undamaged):
            self._used[key] = line
        return line is not None

    def _audit(self, contests: Codebases, keys: Mapping[str, str]) -> None:
        system = self._system
        if obstacle := self._runner.forbid or self._journal.unsearched:
            raise obstacle

        async def work(name: str, code: Code) -> Row:
            key = keys[name]
            async with self._journal.claim(key):
                if not self._recall(key):
                    self._runner.spending.check_cap()
                    outcome = await workers.run(audit, name, Folder(code.folder))
                    if isinstance(outcome, Failed):
                        raise Incomplete(outcome.cause + self._keep(outcome.written, key))
                    found, cost = outcome
                    self._runner.spending.usd += max(cost or 0, 0)
                    row: Row = found.prediction() | {"cost_usd": cost}
                    self._used[key] = encode(key, None, row | code.facts(row["findings"]))
                    self._journal.append(self._used[key])
            return {}

        with pool(system) as workers:
            each_contest(contests, work, self._settings, self._runner, system.concurrency)

    def _keep(self, written: Mapping[str, bytes], key: str) -> str:
        if not written:
            return ""
        folder = self._runner.journal.with_name("failed") / short(digest([self._identity, key]))
        replace_folder(folder, {**written, ".gitignore": b"*\n"})
        return f" (what it wrote is in {folder})"

    def export(self) -> bytes:
        return bytes(Export(self._identity, self._used))

    def signature(self) -> Row:
        rest = dict(self._identity)
        prompt, model = rest.pop("prompt", None), rest.get("model")
        version = f"{self._system.kind}{f':{model}' if model else ''}@{short(digest(rest))}"
        return {"version": version, "prompt": prompt and short(prompt)}
