"""Answers that another harness or a tool's own run left in a file."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from secgauge.core.digest import digest_path, short
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Provenance, total_cost
from secgauge.core.settings import Recording
from secgauge.core.status import Status
from secgauge.systems.system import System

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task

Entry = tuple[dict[str, Any], dict[str, Any] | None]
"""A prediction that has no answer yet, and the columns that the file gives it, if any."""


class FromFile(Recording, System):
    """A case that the file lacks is `unrecorded`, and a file that lacks them all is an error."""

    @abstractmethod
    def read(self, task: "Task") -> Iterable[Entry]:
        """An entry for each prediction that the task wants."""

    def provenance(self) -> Provenance:
        return self.marked(Provenance(f"{self.kind}@{short(digest_path(self.path))}"))

    def answer(self, task: "Task") -> "Output":
        entries = list(self.read(task))
        if not any(given for _, given in entries):
            example = task.inputs.item(0, 0)
            raise BadInput(
                f"{self.path} answers none of the chosen cases, such as {example!r}; "
                "correct its ids, or name this system's `datasets`"
            )
        missing: dict[str, Any] = {"status": Status.UNRECORDED}
        rows = [blank | (given or missing) for blank, given in entries]
        cost = total_cost(row.get("cost_usd") for row in rows)
        return task.output(rows, replace(self.provenance(), cost_usd=cost))
