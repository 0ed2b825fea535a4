"""What every kind of system implements."""

from abc import abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Provenance
from secgauge.core.settings import Kind, Texts
from secgauge.judge.judges import Judge
from secgauge.providers.settings import Replay
from secgauge.runner.journal import Export

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task


class System(Kind):
    """The thing that is measured. Its fields are its settings in params.yaml.

    To add a kind, implement `answer`:

        class AlwaysHigh(System):
            tracks = ("advisory",)

            def answer(self, task: Task) -> Output:
                answer = {"repeat": 0, "status": "ok", "severity": "high"}
                rows = [{"case_id": name} | answer for name in task.inputs["case_id"]]
                return task.output(rows, self.provenance())
    """

    datasets: Texts = []
    """The datasets that it is scored on; all of its track's if empty."""
    deterministic: bool | None = None
    """Whether it always answers a case the same way, so that one lost detection fails a gate.

    Scanners do, unless this says otherwise.
    """

    tuned_on: Texts = []
    """The datasets, by name or path, on which it was chosen. Its scores there are marked."""
    vary: dict[str, list[Any] | dict[str, Any]] | None = None
    """Values for other keys, listed or by label. The entry stands for each combination of them."""

    operational = {"datasets", "deterministic", "tuned_on", "vary"}
    tracks: ClassVar[Collection[str] | None] = None
    """The tracks on which it works; None for all."""

    @abstractmethod
    def answer(self, task: "Task") -> "Output":
        """Give a prediction for each of the task's inputs. Raise if any is left open."""

    @classmethod
    def replay(cls, settings: Replay, recording: Export, task: "Task") -> "Output":
        """Answer from the responses that a system of this kind exported."""
        raise BadInput(f"{settings.path}, line 1: its kind exports no answers; check the path")

    def is_deterministic(self) -> bool:
        return self.deterministic_by_default() if self.deterministic is None else self.deterministic

    def deterministic_by_default(self) -> bool:
        return False

    def version_to_pin(self) -> str | None:
        """The installed version, for `secgauge add` to write. Raises if it is not installed."""
        return None

    def families(self) -> Collection[str] | None:
        """The families of files that it scans, with `*` for source code; None for all."""
        return None

    def own_judge(self) -> Judge | None:
        """The judge of its answers, if that is not the track's."""
        return None

    def reviews_file(self) -> Path | None:
        """The labels that replace some of the judge's verdicts on its answers."""
        return None

    def provenance(self) -> Provenance:
        """For free work that depends on nothing but the settings and a plug-in's code."""
        return Provenance(f"{self.kind}@{short(digest(self.fingerprint()))}")
