"""Reading scanners' reports into findings by path."""

import json
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from secgauge.core import sarif
from secgauge.scanners.capture import Capture
from secgauge.scanners.fixtures import Finding

# osv-scanner and trivy name the package only in the message.
_PACKAGE = re.compile(r"Package '(.+)@[^@']*' is vulnerable|Package: (\S+)\nInstalled Version")
_CWE = re.compile(r"\bcwe-0*(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    findings: list[tuple[str, Finding]]
    skipped: list[str] = field(default_factory=list)
    read: list[str] | None = None
    """The paths that were read, where the tool says."""


def tool_name(driver: str) -> str:
    """`semgrep` for "Semgrep OSS"."""
    return driver.lower().strip().partition(" ")[0]


def from_sarif(log: sarif.Log) -> Report:
    findings = []
    for each in log.findings:
        package = _PACKAGE.match(each.message)
        cwes = (f"CWE-{number}" for tag in each.tags for number in _CWE.findall(tag))
        finding = Finding(
            tool=tool_name(each.tool),
            rule=each.rule,
            line=each.line,
            end_line=each.end_line,
            package=package and (package[1] or package[2]),
            ids=tuple(sorted({*cwes, *each.aliases} - {each.rule})),
        )
        findings.append((each.uri or "", finding))
    return Report(findings, log.unread)


def _sarif(capture: Capture) -> Report:
    return from_sarif(sarif.parse_sarif(capture.report, "its report"))


def _semgrep(capture: Capture) -> Report:
    return replace(_sarif(capture), read=list(json.loads(capture.printed)["paths"]["scanned"]))


def _detect_secrets(capture: Capture) -> Report:
    return Report(
        [
            (path, Finding("detect-secrets", str(secret["type"]), int(secret["line_number"])))
            for path, secrets in json.loads(capture.report)["results"].items()
            for secret in secrets
        ]
    )


def _trufflehog(capture: Capture) -> Report:
    findings = []
    for line in filter(None, capture.report.split("\n")):
        result = json.loads(line)
        place = result["SourceMetadata"]["Data"]["Filesystem"]
        findings.append(
            (place["file"], Finding("trufflehog", result["DetectorName"], place.get("line")))
        )
    return Report(findings)


PARSERS: dict[str, Callable[[Capture], Report]] = {
    "sarif": _sarif,
    "semgrep": _semgrep,
    "detect-secrets": _detect_secrets,
    "trufflehog": _trufflehog,
}


def locate(uri: str, names: Container[str]) -> str | None:
    """The name that ends a path: whole, less its suffix, or less some of its last parts."""
    # Tools differ on whether they percent-encode.
    paths = [PurePosixPath(text.replace("\\", "/")) for text in dict.fromkeys((uri, unquote(uri)))]
    for path in paths:
        if name := _tail(path.parts, names) or _tail((*path.parent.parts, path.stem), names):
            return name
    folders = (folder.parts for path in paths for folder in path.parents)
    return next(filter(None, (_tail(parts, names) for parts in folders)), None)


def _tail(parts: tuple[str, ...], names: Container[str]) -> str | None:
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if tail in names), None)
