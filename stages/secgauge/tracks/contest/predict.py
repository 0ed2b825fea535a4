"""Taking each contest's findings from a finished audit."""

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema
from secgauge.runner.session import Runner
from secgauge.tracks.contest.findings import Audit, Finding, read_audits
from secgauge.tracks.contest.settings import ContestSettings, Findings
from secgauge.tracks.outputs import recorded_output
from secgauge.tracks.track import Output

PREDICTIONS = Schema(
    "contest/predictions",
    ["contest"],
    [
        ("contest", pa.string()),
        ("status", pa.string()),
        ("findings", pa.list_(pa.struct([(name, pa.string()) for name in Finding.model_fields]))),
    ],
)


def predict(
    system: Findings, inputs: pl.DataFrame, settings: ContestSettings, runner: Runner
) -> Output:
    audits, contests = read_audits(system.path), inputs["contest"].to_list()
    if not audits.keys() & contests:
        raise BadInput(
            f"{system.path} has no audit of any chosen contest: it has {min(audits)!r}, and the "
            f"dataset {contests[0]!r}; correct the ids, or name this system's `datasets`"
        )
    rows = [_row(contest, audits.get(contest)) for contest in contests]
    return recorded_output(PREDICTIONS.frame(rows), system)


def _row(contest: str, audit: Audit | None) -> Row:
    if audit is None or audit.failed:
        return {"contest": contest, "status": Status.UNRECORDED, "findings": []}
    findings = [each.model_dump() for each in sorted(audit.findings, key=lambda each: each.id)]
    return {"contest": contest, "status": Status.OK, "findings": findings}


def check(system: Findings) -> str:
    return f"{system.path} has {len(read_audits(system.path))} audits"
