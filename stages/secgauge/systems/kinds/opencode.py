"""`kind: opencode`."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from secgauge.core.digest import digest
from secgauge.core.errors import ToolFailed
from secgauge.core.files import read_text
from secgauge.core.provenance import total_cost
from secgauge.core.settings import UserFile
from secgauge.execute.executor import Job, Outcome, Tool
from secgauge.execute.launcher import last_line
from secgauge.findings import vigilo
from secgauge.findings.finding import Report
from secgauge.systems.auditor import Auditor, left_behind

_PROMPT = Path(__file__).parents[1] / "opencode.txt"
_VARIABLES = {
    "OPENCODE_CONFIG_CONTENT": '{"share": "disabled"}',
    "OPENCODE_AUTO_SHARE": "false",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
}


class Opencode(Auditor):
    """The opencode agent, headless, with your own configuration and plugins."""

    model: str | None = None
    """Its model, as PROVIDER/MODEL."""
    agent: str | None = None
    """The agent to run, in place of its default one."""
    slash_command: str | None = None
    """A command of its own to run, such as Vigilo's `audit`."""
    prompt: UserFile | None = None
    """A file of instructions, in place of the built-in ones."""
    version: str | None = None
    """The version that must be installed."""
    executable: str = "opencode"
    """Its program."""

    main_setting = "model"
    pins = ("version", "model")

    def words(self) -> list[str]:
        return [self.executable]

    def instructions(self) -> str:
        """A slash command brings its own."""
        return "" if self.slash_command and not self.prompt else read_text(self.prompt or _PROMPT)

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        prompt = {} if keys else {"prompt": digest(self.instructions())}
        return super().fingerprint(*keys) | prompt

    def identity(self) -> dict[str, Any]:
        """The source stands for the version that `setup` installs, so none is run to ask it."""
        version = self.version or (None if self.setup else self._installed_version())
        return self.fingerprint() | {"version": version}

    def check(self) -> str:
        if self.setup:
            return "its source is there, and `setup` runs before the first case"
        return f"version {self._installed_version()} is installed; its login was not tried"

    def _installed_version(self) -> str:
        return asyncio.run(self._tool().version(self.found().here))

    def _tool(self) -> Tool:
        program = self.executable
        return Tool(program, version_command=[program, "--version"], pinned=self.version)

    def job(self, scratch: Path) -> Job:
        options = {"model": self.model, "agent": self.agent, "command": self.slash_command}
        chosen = [f"--{name}={value}" for name, value in options.items() if value]
        return Job(
            self._tool(),
            ["run", "--format=json", "--dir={input}", *chosen],
            scratch,
            self.timeout,
            variables=_VARIABLES,
            standard_input=self.instructions(),
            also_writes=[vigilo.FOLDER],
            asks_version=self.version is not None,
            # It may hang once it has finished, or failed.
            done_line=r'"reason": ?"stop"|^\{"type": ?"error"',
            fatal_line=r"^[^{].*Falling back to default agent",
        )

    def read(self, job: Job, outcome: Outcome) -> Report:
        """Its exit code misleads both ways, so only its events count."""
        costs, finished = [], False
        for line in outcome.log.split("\n"):
            with suppress(ValueError, LookupError, TypeError):
                event = json.loads(line)
                if event["type"] == "error":
                    raise ToolFailed(f"opencode failed: {json.dumps(event.get('error'))[:300]}")
                if event["type"] == "step_start":
                    finished = False
                elif event["type"] == "step_finish":
                    finished = event["part"]["reason"] == "stop"
                    costs.append(event["part"].get("cost"))
        if not finished:
            how = "passed its `timeout`" if outcome.exit_code is None else "ended"
            raise ToolFailed(f"opencode {how} before it had finished: {last_line(outcome.log)}")
        return replace(left_behind(job), cost_usd=total_cost(costs) if outcome.is_whole else None)


SYSTEM = Opencode
