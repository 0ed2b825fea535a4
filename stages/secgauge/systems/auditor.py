"""What every audit agent shares. An audit is paid for, so each finished one is journalled."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from secgauge.core.errors import BadInput, ToolFailed
from secgauge.execute.executor import CODE, Job
from secgauge.findings import vigilo
from secgauge.findings.audits import parse_report
from secgauge.findings.finding import Report
from secgauge.systems.program import Program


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


def left_behind(job: Job) -> Report:
    """The findings in the report that an audit wrote, or else in Vigilo's folder."""
    folder = job.scratch / CODE / vigilo.FOLDER
    try:
        if (text := job.report()) is not None:
            return parse_report(text, "its report")
        if folder.is_dir():
            return vigilo.vigilo_report(folder)
    except BadInput as error:
        raise ToolFailed(str(error)) from None
    raise ToolFailed(f"the auditor left neither a report nor {vigilo.FOLDER}")
