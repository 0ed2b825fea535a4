"""Reading scanners' reports into findings by path."""

import json
import posixpath
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from secgauge.findings import sarif
from secgauge.findings.names import advisories_in
from secgauge.scanners.capture import Capture
from secgauge.scanners.fixtures import Finding


@dataclass(frozen=True)
class Report:
    findings: list[tuple[str, Finding]]
    skipped: list[str] = field(default_factory=list)
    read: list[str] | None = None
    """The paths that were read, where the tool says."""
    checked: list[str] = field(default_factory=list)
    """The paths on which some rule passed or failed, where the tool says."""
    failure: str | None = None
    """The error to raise if `skipped` holds none of the cases, or all of them."""


def tool_name(driver: str) -> str:
    """`semgrep` for "Semgrep OSS"."""
    return driver.lower().strip().partition(" ")[0]


def from_sarif(log: sarif.Log) -> Report:
    findings = [placed for result in log.findings for placed in as_findings(result)]
    return Report(findings, log.unread, failure=log.failure)


def as_findings(result: sarif.Finding) -> Iterator[tuple[str, Finding]]:
    """A finding for each of a result's locations, after its path."""
    finding = Finding(tool_name(result.tool), result.rule, package=result.package, ids=result.ids)
    dependency = result.package or advisories_in(result.rule)
    for place in result.places:
        # Dependency scanners write line 1 when they do not know the line.
        if dependency and place.line == 1 and place.end_line in (None, 1):
            yield place.path, finding
        else:
            yield place.path, replace(finding, line=place.line, end_line=place.end_line)


def _sarif(capture: Capture) -> Report:
    return from_sarif(sarif.parse_sarif(capture.report, "its report"))


def _semgrep(capture: Capture) -> Report:
    return replace(_sarif(capture), read=list(json.loads(capture.printed)["paths"]["scanned"]))


def _checkov(capture: Capture) -> Report:
    """Only its JSON names the files that it checked, and those that it knows it cannot parse."""
    report = _sarif(capture)
    summary = json.loads(capture.printed)
    results = summary.get("results", {})
    checks = (results.get(f"{outcome}_checks", ()) for outcome in ("passed", "failed", "skipped"))
    return replace(
        report,
        skipped=[*report.skipped, *results.get("parsing_errors", ())],
        checked=[check["file_path"] for group in checks for check in group],
    )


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
    "checkov": _checkov,
    "semgrep": _semgrep,
    "detect-secrets": _detect_secrets,
    "trufflehog": _trufflehog,
}


def locate(uri: str, names: Container[str]) -> str | None:
    """The name that ends a path: whole, less its suffix, or less some of its last parts."""
    paths = _readings(uri)
    for path in paths:
        if name := _tail(path.parts, names) or _tail((*path.parent.parts, path.stem), names):
            return name
    folders = (folder.parts for path in paths for folder in path.parents)
    return next(filter(None, (_tail(parts, names) for parts in folders)), None)


def locate_file(uri: str, names: Container[str]) -> str | None:
    """The name that ends a path exactly."""
    return next(filter(None, (_tail(path.parts, names) for path in _readings(uri))), None)


def _readings(uri: str) -> list[PurePosixPath]:
    """The path as written, and decoded, since tools differ on whether they percent-encode."""
    texts = dict.fromkeys((uri, unquote(uri)))
    return [PurePosixPath(posixpath.normpath(text.replace("\\", "/"))) for text in texts]


def _tail(parts: tuple[str, ...], names: Container[str]) -> str | None:
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if tail in names), None)
