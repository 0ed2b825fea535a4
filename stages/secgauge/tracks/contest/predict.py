"""Getting each contest's findings: from an auditor, from a model, or from a finished audit."""

import logging
import math
import shlex
from dataclasses import replace

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema, Table
from secgauge.providers.child import find_program
from secgauge.providers.settings import Asked
from secgauge.runner.session import Runner
from secgauge.tracks.contest.auditors import installed_version
from secgauge.tracks.contest.audits import Audits, Codebases, each_contest
from secgauge.tracks.contest.checkout import Code
from secgauge.tracks.contest.findings import Audit, Finding, read_audits
from secgauge.tracks.contest.model_auditor import ModelAuditor
from secgauge.tracks.contest.repositories import is_local
from secgauge.tracks.contest.settings import Auditor, ContestSettings, Findings, Opencode
from secgauge.tracks.contest.vigilo import audited_folder, vigilo_findings, vigilo_folders
from secgauge.tracks.outputs import model_output, recorded_output
from secgauge.tracks.track import Output

PREDICTIONS = Schema(
    "contest/predictions",
    ["contest"],
    [
        ("contest", pa.string()),
        ("status", pa.string()),
        ("findings", pa.list_(pa.struct([(name, pa.string()) for name in Finding.model_fields]))),
        # These three are null where the code was not checked out.
        *((name, pa.list_(pa.string())) for name in ("commits", "withheld", "outside_code")),
        ("cost_usd", pa.float64()),
        # The files on which a model gave no usable answer. Null for other systems.
        ("unusable_files", pa.list_(pa.string())),
    ],
)

log = logging.getLogger(__name__)


def predict(
    system: Findings | Auditor | Opencode | Asked,
    inputs: pl.DataFrame,
    settings: ContestSettings,
    runner: Runner,
) -> Output:
    contests: Codebases = dict(inputs.iter_rows())
    if isinstance(system, Findings):
        output = recorded_output(
            PREDICTIONS.frame(_finished(system, contests, settings, runner)), system
        )
    elif isinstance(system, Asked):
        model = ModelAuditor(system, settings.checkout, runner)
        output = model_output(PREDICTIONS.frame(model.run(contests)), model.session, model.prompt)
    else:
        audits = Audits(system, settings.checkout, runner)
        frame = PREDICTIONS.frame(audits.run(contests))
        cost = None if frame["cost_usd"].has_nulls() else math.fsum(frame["cost_usd"])
        about: Row = audits.signature() | {"cost_usd": cost, "marks": []}
        output = Output(Table(frame, about), audits.export())
    table = output.table
    if table.frame["outside_code"].list.len().sum():
        about = {**table.about, "marks": [*table.about["marks"], "outside-code"]}
        return replace(output, table=Table(table.frame, about))
    return output


def _read(system: Findings) -> dict[str, Audit]:
    """A folder with Vigilo's findings holds a project's code too, whose JSON is no audit."""
    folders = vigilo_folders(system.path).items()
    found = {name: Audit(contest=name, findings=vigilo_findings(each)) for name, each in folders}
    return found or read_audits(system.path)


def _finished(
    system: Findings, contests: Codebases, settings: ContestSettings, runner: Runner
) -> list[Row]:
    audits = _read(system)
    if not audits.keys() & contests.keys():
        # A project's own folder may have any name.
        if len(contests) != 1 or not audited_folder(system.path):
            raise BadInput(
                f"{system.path} has no audit of any chosen contest: it has {min(audits)!r}, and "
                f"the dataset {min(contests)!r}; correct the ids, or name this system's `datasets`"
            )
        log.warning("taking the findings in %r for those of %s", min(audits), min(contests))
        audits = {min(contests): audits[min(audits)]}
    rows = {name: _row(name, audits.get(name)) for name in contests}
    at_hand = {
        name: codebases
        for name, codebases in contests.items()
        if codebases
        and rows[name]["findings"]
        and (system.fetch or all(is_local(each["repository"]) for each in codebases))
    }

    async def check_files(name: str, code: Code) -> Row:
        return code.facts(rows[name]["findings"])

    facts = each_contest(at_hand, check_files, settings.checkout, runner)
    return [row | facts.get(name, {}) for name, row in rows.items()]


def _row(contest: str, audit: Audit | None) -> Row:
    if audit is None or audit.failed:
        return {"contest": contest, "status": Status.UNRECORDED, "findings": []}
    return {"contest": contest} | audit.prediction()


def check(system: Findings | Auditor | Opencode) -> str:
    if isinstance(system, Opencode):
        return f"version {installed_version(system)} is installed; its login was not tried"
    if isinstance(system, Auditor):
        return f"{find_program(shlex.split(system.command)[0])} is there"
    return f"{system.path} has {len(_read(system))} audits"
