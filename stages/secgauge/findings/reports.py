"""Reading scanners' reports into findings by path."""

import json
import posixpath
from collections.abc import Callable, Container
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from secgauge.findings.finding import Finding, Scan
from secgauge.findings.sarif import parse_sarif


def _sarif(report: str, printed: str) -> Scan:
    return parse_sarif(report, "its report")


def _semgrep(report: str, printed: str) -> Scan:
    return replace(_sarif(report, printed), read=list(json.loads(printed)["paths"]["scanned"]))


def _checkov(report: str, printed: str) -> Scan:
    """Only its JSON names the files that it checked, and those that it knows it cannot parse."""
    scan, results = _sarif(report, printed), json.loads(printed).get("results", {})
    checks = (results.get(f"{outcome}_checks", ()) for outcome in ("passed", "failed", "skipped"))
    scan.unread += results.get("parsing_errors", ())
    scan.checked = [check["file_path"] for group in checks for check in group]
    return scan


def _detect_secrets(report: str, printed: str) -> Scan:
    return Scan(
        [
            Finding("detect-secrets", str(secret["type"]), int(secret["line_number"]), path=path)
            for path, secrets in json.loads(report)["results"].items()
            for secret in secrets
        ]
    )


def _trufflehog(report: str, printed: str) -> Scan:
    scan = Scan()
    for result in map(json.loads, filter(None, report.split("\n"))):
        place = result["SourceMetadata"]["Data"]["Filesystem"]
        rule = result["DetectorName"]
        scan.findings.append(Finding("trufflehog", rule, place.get("line"), path=place["file"]))
    return scan


PARSERS: dict[str, Callable[[str, str], Scan]] = {
    "sarif": _sarif,
    "checkov": _checkov,
    "semgrep": _semgrep,
    "detect-secrets": _detect_secrets,
    "trufflehog": _trufflehog,
}
"""Each takes the report that a scanner wrote, and what it printed."""


def locate(uri: str, names: Container[str]) -> str | None:
    """The name that ends a path: whole, less its suffix, or less some of its last parts."""
    paths = readings(uri)
    for path in paths:
        if name := _tail(path.parts, names) or _tail((*path.parent.parts, path.stem), names):
            return name
    folders = (folder.parts for path in paths for folder in path.parents)
    return next(filter(None, (_tail(parts, names) for parts in folders)), None)


def readings(uri: str) -> list[PurePosixPath]:
    """The path as written, and decoded, since tools differ on whether they percent-encode."""
    texts = dict.fromkeys((uri, unquote(uri)))
    return [PurePosixPath(posixpath.normpath(text.replace("\\", "/"))) for text in texts]


def _tail(parts: tuple[str, ...], names: Container[str]) -> str | None:
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if tail in names), None)
