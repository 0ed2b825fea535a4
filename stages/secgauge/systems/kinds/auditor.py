"""`kind: auditor`."""

from pathlib import Path
from typing import Annotated

from secgauge.core.validation import Listed
from secgauge.execute.executor import Job, Outcome, Tool
from secgauge.execute.source.settings import OwnCommand
from secgauge.findings import vigilo
from secgauge.findings.finding import Report
from secgauge.systems.auditor import Auditor, left_behind
from secgauge.systems.program import check_ending


class OwnAuditor(Auditor, OwnCommand):
    """Any command. It runs in the code's folder, {input}, and may write a report to {output}."""

    exit_codes: Annotated[list[int], Listed] = [0]
    """The exit codes with which it ends a whole audit."""

    main_setting = "command"

    def job(self, scratch: Path) -> Job:
        program, *arguments = self.words_from_anywhere()
        return Job(
            Tool(program),
            arguments,
            scratch,
            self.timeout,
            also_writes=[vigilo.FOLDER],
            finds_own_files=True,
        )

    def read(self, job: Job, outcome: Outcome) -> Report:
        check_ending(job, outcome, self.exit_codes, ", which is not in `exit_codes`")
        return left_behind(job)

    def check(self) -> str:
        return self.presence()


SYSTEM = OwnAuditor
