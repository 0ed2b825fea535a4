"""The tools that a model may call: a scanner, or those of an MCP server."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import ClassVar

from pydantic import PositiveFloat

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, suggest
from secgauge.core.kinds import Kinds, joined
from secgauge.core.settings import Texts
from secgauge.execute.cluster import executor_for
from secgauge.execute.source.settings import OwnCommand, Sourced
from secgauge.findings.finding import Finding
from secgauge.providers.messages import Json, Tool, storable
from secgauge.runner.replies import object_schema
from secgauge.systems.kinds.scanner import OwnScanner
from secgauge.systems.preset import Preset
from secgauge.systems.projects import ANY_FAMILY, Fixture
from secgauge.systems.recipe import PRESETS
from secgauge.systems.scanner import NothingRead, Scanner

SCAN = Tool(
    "scan_code",
    "Scans a file for security flaws. Call it on code that you write or review, before you answer.",
    object_schema(
        filename={"type": "string", "description": "Such as app.py or Dockerfile"},
        code={"type": "string", "description": "The whole text of the file"},
    ),
)
ERROR = "Error: "
CLEAN = "No findings."
UNREAD = "Not scanned: the scanner does not read this kind of file, or could not parse it."

# The file names that each family's command is for.
_FAMILIES = {
    "dockerfile": re.compile(r"(docker|container)file", re.IGNORECASE),
    "actions": re.compile(r"\.ya?ml$"),
}


@dataclass(frozen=True)
class Toolbox:
    version: str
    tools: Sequence[Tool]
    call: Callable[[str, Json], str] | None
    """None in a recording. A model's mistake comes back as text; the tool's failure is raised."""

    def run(self, name: str, arguments: object) -> str:
        assert self.call
        if name not in (names := [tool.name for tool in self.tools]):
            return f"{ERROR}no such tool. There is {', '.join(names)}."
        if not isinstance(arguments, dict):
            return f"{ERROR}the arguments must be one JSON object."
        return self.call(name, arguments)


def require_mcp(purpose: str) -> None:
    if find_spec("mcp") is None:
        raise BadInput(f"{purpose} needs the MCP SDK; install it: pip install 'secgauge[mcp]'")


class ModelTool(Sourced):
    """What a model may call in the tool tier."""

    scans: ClassVar[bool] = False
    """Whether it is a scanner, which the inline tier can call without the model."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Toolbox]: ...

    @contextmanager
    def open_when_called(self, known: Toolbox) -> Iterator[Toolbox]:
        """A toolbox that an earlier run described. Stored answers then need no `setup`."""
        with ExitStack() as closing:
            opened, lock = cache(lambda: closing.enter_context(self.open())), Lock()

            def call(name: str, arguments: Json) -> str:
                with lock:
                    toolbox = opened()
                return toolbox.run(name, arguments)

            yield replace(known, call=call)


class ScanTool(Scanner, ModelTool):
    scans = True

    @contextmanager
    def open(self) -> Iterator[Toolbox]:
        yield Toolbox(self.identity()["version"], [SCAN], lambda _, given: _scan(self, given))


class Mcp(ModelTool, OwnCommand):
    """A command that speaks MCP on its standard input and output."""

    allow: Texts = []
    """The tools that the model is offered; all of the server's if empty."""
    environment: Texts = []
    """The names of the variables that it gets, beside PATH, HOME and a few like them."""
    revision: str | None = None
    """Change this when the server changes under the same command."""
    timeout: PositiveFloat = 120
    """The most seconds that one call may take."""

    operational = {"timeout"}

    def extras(self) -> set[str]:
        return {"mcp"}

    @contextmanager
    def open(self) -> Iterator[Toolbox]:
        require_mcp("a `tool` of kind mcp")
        from secgauge.tracks.prevention.mcp_client import connected

        site = asyncio.run(self.found().site())
        with (
            self.running(),
            connected(self.command, self.environment, self.timeout, site) as server,
        ):
            names = [tool.name for tool in server.tools]
            if not names:
                raise BadInput(f"tool: `{self.command}` offers no tools; choose another server")
            for name in sorted(set(self.allow) - set(names)):
                raise BadInput(f"tool.allow: the server has no {name!r}; {suggest(name, names)}")
            offered = [tool for tool in server.tools if tool.name in (self.allow or names)]
            setup = short(digest([self.fingerprint(), [vars(each) for each in offered]]))

            def call(name: str, arguments: Json) -> str:
                text, is_error = server.call(name, arguments)
                return f"{ERROR}{text}" if is_error else text

            yield Toolbox(storable(f"mcp:{server.label}@{setup}"), offered, call)


class OwnScanTool(OwnScanner, ScanTool):
    """Any other scanner: a command that reads the folder {input} and writes SARIF."""


TOOLS = Kinds(
    {"mcp": f"{__name__}:Mcp", "scanner": f"{__name__}:OwnScanTool"},
    (PRESETS, lambda _: joined(Preset, ScanTool)),
    title="Tool",
)


def _scan(scanner: Scanner, arguments: Json) -> str:
    filename, code = arguments.get("filename"), arguments.get("code")
    if not isinstance(filename, str) or not isinstance(code, str):
        return f"{ERROR}give `filename` and `code`, both as strings."
    # The name is the model's: it must neither leave the folder nor be a tool's hidden settings.
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", re.split(r"[/\\]", filename)[-1])[-80:].lstrip(".-")
    findings: list[Finding] = []
    read = False
    for family in scanner.claims or scanner.recipe().commands:
        if family in _FAMILIES and not _FAMILIES[family].search(name):
            continue
        folder = ".github/workflows/" if family == "actions" else ""
        place = folder + (name or "snippet.txt")
        fixture = Fixture("code" if family == ANY_FAMILY else family, place, storable(code))
        try:
            with executor_for(scanner.scheduler, scanner) as executor:
                reports, _ = asyncio.run(scanner.scan([fixture], executor))
        except NothingRead:
            continue
        findings += reports[fixture].findings
        read = True
    ordered = sorted(findings, key=lambda each: (each.line or 0, str(each)))
    return "\n".join(map(_described, ordered)) or (CLEAN if read else UNREAD)


def _described(finding: Finding) -> str:
    place = f"Line {finding.line}: " if finding.line else ""
    more = ", ".join(filter(None, [finding.package, *finding.ids]))
    return f"{place}{finding.rule}{f' ({more})' if more else ''}"
