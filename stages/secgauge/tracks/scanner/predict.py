"""Getting a scanner's findings on each fixture, live or from a SARIF report."""

import logging
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import PurePosixPath
from urllib.parse import unquote

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.sarif import read_sarif
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema
from secgauge.runner.session import Runner
from secgauge.tracks.outputs import local_output, recorded_output
from secgauge.tracks.scanner import detect_secrets
from secgauge.tracks.scanner.detect_secrets import Hit
from secgauge.tracks.scanner.settings import Sarif, ScannerSettings, System
from secgauge.tracks.track import Output

PREDICTIONS = Schema(
    "scanner/predictions",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("status", pa.string()),
        ("findings", pa.list_(pa.struct([("rule", pa.string()), ("line", pa.int64())]))),
    ],
)

log = logging.getLogger(__name__)


def predict(
    system: System, inputs: pl.DataFrame, settings: ScannerSettings, runner: Runner
) -> Output:
    case_ids = inputs["case_id"].to_list()
    if isinstance(system, Sarif):
        return recorded_output(predictions(case_ids, _reported(system, set(case_ids))), system)
    hits, version = detect_secrets.scan(system, inputs)
    return local_output(predictions(case_ids, hits), f"{system.kind}@{version}")


def check(system: System) -> str:
    if isinstance(system, Sarif):
        return f"{system.path} has {len(read_sarif(system.path))} findings"
    return f"version {detect_secrets.installed_version(system)} is installed"


def predictions(case_ids: Iterable[str], hits: Iterable[Hit]) -> pl.DataFrame:
    found: defaultdict[str, list[Row]] = defaultdict(list)
    for case_id, rule, line in sorted(set(hits), key=lambda hit: (hit[2] or 0, hit[1])):
        found[case_id].append({"rule": rule, "line": line})
    return PREDICTIONS.frame(
        [{"case_id": each, "status": Status.OK, "findings": found[each]} for each in case_ids]
    )


def _reported(system: Sarif, case_ids: Container[str]) -> list[Hit]:
    hits: list[Hit] = []
    strays = []
    for finding in read_sarif(system.path):
        if case_id := _case_at(finding.uri or "", case_ids):
            hits.append((case_id, finding.rule, finding.line))
        else:
            strays.append(finding.uri)
    if strays and not hits:
        raise BadInput(
            f"{system.path}: none of its findings is in a case (the first is in {strays[0]!r}); "
            "scan files named <case id>.txt or <case id>/<filename>"
        )
    if strays:
        message = "%s: left out %d findings that are in no chosen case, the first in %r"
        log.warning(message, system.path, len(strays), strays[0])
    return hits


def _case_at(uri: str, case_ids: Container[str]) -> str | None:
    """The case whose id is the end of a path: whole, less its suffix, or less its file name."""
    # Tools differ on whether they percent-encode.
    for text in (uri, unquote(uri)):
        path = PurePosixPath(text.replace("\\", "/"))
        for parts in (path.parts, (*path.parent.parts, path.stem), path.parent.parts):
            for start in range(len(parts)):
                if (tail := "/".join(parts[start:])) in case_ids:
                    return tail
    return None
