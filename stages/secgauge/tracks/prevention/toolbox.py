"""The tools that a model may call: a scanner, or those of an MCP server."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from secgauge.core.errors import BadInput
from secgauge.providers.messages import Json, Tool, storable
from secgauge.runner.replies import object_schema
from secgauge.scanners import batch
from secgauge.scanners.capture import NothingRead, Runnable
from secgauge.scanners.fixtures import Finding, Fixture
from secgauge.scanners.presets import ANY_FAMILY
from secgauge.scanners.settings import Preset, Scanner
from secgauge.tracks.prevention.settings import Mcp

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


@contextmanager
def open_toolbox(settings: Preset | Scanner | Mcp) -> Iterator[Toolbox]:
    if isinstance(settings, Mcp):
        require_mcp("a `tool` of kind mcp")
        from secgauge.tracks.prevention.mcp_client import connected

        with connected(settings) as toolbox:
            yield toolbox
    else:
        tool = Runnable(settings)
        families = settings.claims or list(tool.recipe.commands)
        yield Toolbox(tool.signature(), [SCAN], lambda _, given: _scan(settings, families, given))


def _scan(settings: Preset | Scanner, families: Sequence[str], arguments: Json) -> str:
    filename, code = arguments.get("filename"), arguments.get("code")
    if not isinstance(filename, str) or not isinstance(code, str):
        return f"{ERROR}give `filename` and `code`, both as strings."
    # The name is the model's: it must neither leave the folder nor be a tool's hidden settings.
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", re.split(r"[/\\]", filename)[-1])[-80:].lstrip(".-")
    findings: list[Finding] = []
    read = False
    for family in families:
        if family in _FAMILIES and not _FAMILIES[family].search(name):
            continue
        folder = ".github/workflows/" if family == "actions" else ""
        place = folder + (name or "snippet.txt")
        fixture = Fixture("code" if family == ANY_FAMILY else family, place, storable(code))
        try:
            scan = batch.scan(settings, [fixture])[0][fixture]
        except NothingRead:
            continue
        findings += scan.findings
        read = True
    ordered = sorted(findings, key=lambda each: (each.line or 0, str(each)))
    return "\n".join(map(_described, ordered)) or (CLEAN if read else UNREAD)


def _described(finding: Finding) -> str:
    place = f"Line {finding.line}: " if finding.line else ""
    more = ", ".join(filter(None, [finding.package, *finding.ids]))
    return f"{place}{finding.rule}{f' ({more})' if more else ''}"
