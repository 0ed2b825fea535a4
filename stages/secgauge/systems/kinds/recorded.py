"""`kind: recorded`."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from secgauge.core.errors import BadInput
from secgauge.providers.settings import Replay
from secgauge.runner.journal import Export, exported_kind, read_export
from secgauge.systems.catalog import plugin_code_of, system_kinds
from secgauge.systems.system import System

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task


class Recorded(Replay, System):
    """The responses that any model, scanner or auditor exported. Nothing is run or called."""

    @cached_property
    def _recording(self) -> Export:
        return read_export(self.path)

    def deterministic_by_default(self) -> bool:
        """Only a scanner's export lists families."""
        return self.families() is not None

    @property
    def plugin_code(self) -> str | None:
        return plugin_code_of(exported_kind(self.path))

    def check(self) -> str:
        return f"{self.path} has {len(self._recording.lines)} answers"

    def families(self) -> Collection[str] | None:
        return self._recording.identity.get("families")

    def answer(self, task: "Task") -> "Output":
        name = self._recording.identity["kind"]
        if (kind := system_kinds(task.track).get(name)) is None:
            raise BadInput(f"{self.path}, line 1: {name!r} is no system of this track; check it")
        output = cast(type[System], kind).replay(self, self._recording, task)
        return replace(output, provenance=self.marked(output.provenance))


SYSTEM = Recorded
