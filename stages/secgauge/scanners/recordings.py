"""Scans that were made earlier, kept by the content of what was scanned."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import files_in
from secgauge.core.status import Status
from secgauge.runner.journal import Export, encode, read_export
from secgauge.scanners.batch import Scan
from secgauge.scanners.fixtures import Finding, Fixture


def export(kind: str, version: str, scans: Mapping[Fixture, Scan]) -> bytes:
    """Each scan under the digest of its fixture, so that it can never stand for a changed one."""
    identity = {
        "kind": kind,
        "version": version,
        "families": sorted({each.family for each in scans}),
    }
    lines = {
        fixture.key: encode(
            fixture.key, None, {"status": scan.status, "findings": rows(scan.findings)}
        )
        for fixture, scan in scans.items()
    }
    return bytes(Export(identity, lines))


def rows(findings: Collection[Finding]) -> list[dict[str, object]]:
    return [vars(each) for each in sorted(findings, key=lambda each: (each.line or 0, str(each)))]


def read(path: Path) -> Export | None:
    """One tool's scans, from an export or a folder of them. None if it is a model's recording."""
    parts = [read_export(file) for file in files_in(path, ".jsonl")]
    if not parts or not all({"families", "version"} <= part.identity.keys() for part in parts):
        return None
    if len(versions := {str(part.identity["version"]) for part in parts}) > 1:
        raise BadInput(f"{path} mixes {' and '.join(sorted(versions))}; record it all again")
    families = [family for part in parts for family in part.identity["families"]]
    lines = {key: line for part in parts for key, line in part.lines.items()}
    return Export(parts[0].identity | {"families": families}, lines)


def replay(recording: Export, fixture: Fixture, name: object) -> Scan:
    if fixture.key not in recording.lines:
        return Scan(Status.UNRECORDED)
    try:
        response = json.loads(recording.lines[fixture.key])["response"]
        return Scan(Status(response["status"]), [Finding(**each) for each in response["findings"]])
    except (KeyError, TypeError, ValueError):
        raise BadInput(f"{name}: entry {fixture.key} is no scan; record it again") from None
