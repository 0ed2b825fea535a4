"""What every audit agent shares. An audit is paid for, so each finished one is journalled."""

import logging
from dataclasses import replace
from typing import Annotated

from pydantic import Field, PositiveFloat

from secgauge.core.errors import BadInput, ToolFailed
from secgauge.core.records import Record, parse_document
from secgauge.core.status import Status
from secgauge.execute.executor import CODE, Job
from secgauge.findings import vigilo
from secgauge.findings.audits import Cost, parse_report
from secgauge.findings.finding import Report
from secgauge.systems.program import Program

log = logging.getLogger(__name__)


class Auditor(Program):
    revision: str | None = None
    """Change this to audit again, as when the auditor changes in a way that no setting shows."""
    timeout: PositiveFloat = 3600
    """The most seconds that one audit may take."""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    """How many audits run at once."""

    operational = {"concurrency"}
    paid = True

    def at_once(self) -> int:
        return self.concurrency


class _Account(Record):
    """What an agent's report says of the audit itself."""

    cost_usd: Cost | None = None
    files_analyzed: int | None = None
    unread: list[str] | None = None


def _with_account(report: Report, text: str, title: str) -> Report:
    """Add the agent's own cost, and give the status that `findings` gives the same report."""
    account = parse_document(text, "its report", _Account)
    if account.files_analyzed == 0:
        log.warning("%s: the auditor analysed no file; the next run tries again", title)
        return Report(cost_usd=account.cost_usd)
    status = Status.SKIPPED if account.unread else report.status
    cost = report.cost_usd if account.cost_usd is None else account.cost_usd
    return replace(report, status=status, cost_usd=cost)


def left_behind(job: Job) -> Report:
    """The findings in the report that an audit wrote, or else in Vigilo's folder."""
    folder = job.scratch / CODE / vigilo.FOLDER
    try:
        if (text := job.report()) is not None:
            return _with_account(parse_report(text, "its report"), text, job.title)
        if folder.is_dir():
            return vigilo.vigilo_report(folder)
    except BadInput as error:
        raise ToolFailed(str(error)) from None
    raise ToolFailed(f"the auditor left neither a report nor {vigilo.FOLDER}")
