"""The settings that every track has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import PositiveInt, model_validator

from secgauge.core.errors import suggest
from secgauge.core.kinds import Kinds
from secgauge.core.registry import Registry, module_with
from secgauge.core.settings import Kind, Name, Settings, Texts, UserFile, files_of
from secgauge.judge.judges import Judge
from secgauge.systems.system import System


def formats_of(track: str) -> Registry:
    """The importers that a dataset's `format` can name. tracks/importing.py says what they do."""
    package = f"secgauge.tracks.{track}.formats"
    return Registry(f"secgauge.formats.{track}", package, module_with("read"))


class Dataset(Settings):
    """A file or folder of cases, and which of them to use."""

    path: Path
    """The file or folder that holds the cases."""
    format: str | None = None
    """The importer that reads it. If unset, it is the track's own JSONL, CSV or .xlsx."""
    origin: str | None = None
    """Where the cases come from, for the report."""
    licence: str | None = None
    """The licence of the cases, for the report."""
    labelled_by: str | None = None
    """Who labelled the cases, for the report."""
    tuned_tool: str | None = None
    """A tool that was tuned on these cases, and whose score they therefore flatter."""
    private: bool = False
    """Whether its cases, responses and grades are kept from the remote and from shared reports."""
    keep_in_git: bool = False
    """Whether git may track a file that holds private cases, as in a private repository."""
    only: Texts = []
    """The ecosystems, families, categories, contests or languages to keep; all if empty."""
    exclude: UserFile | None = None
    """A file with the ids of the cases to leave out, one on each line."""
    limit: PositiveInt | None = None
    """Use a random sample of this many cases, or contests. Its scores are marked `partial`."""
    seed: int = 0
    """The seed of the sample that `limit` takes."""

    # DVC watches the path itself.
    operational = {"path", "keep_in_git"}

    @classmethod
    def is_private(cls, entry: Mapping[str, Any]) -> bool:
        """For an entry of any revision's params.yaml, which today's rules may not accept."""
        return bool(entry.get("private"))

    def has_private_rows(self) -> bool:
        """Whether its file holds private cases, even if this dataset leaves them out."""
        return self.private

    def located(self) -> Self:
        """This dataset, with the path of the file if it names a folder with one JSONL file."""
        if self.format is None and len(inside := list(self.path.glob("*.jsonl"))) == 1:
            return self.model_copy(update={"path": inside[0]})
        return self


class Gate(Settings):
    """What `secgauge check` holds one system to."""

    system: str
    """The name of the system that is checked."""
    dataset: str | None = None
    """The dataset on which it is checked; all of the system's if unset."""
    metric: str | None = None
    """The metric that `at_least` and `at_most` apply to."""
    at_least: float | None = None
    """The lowest value of `metric` that passes."""
    at_most: float | None = None
    """The highest value of `metric` that passes."""
    no_regression: bool = False
    """Whether to fail if the verdict against the base is that it got worse."""
    no_new: dict[str, str | bool | int | list[str]] = {}
    """Values of grades' columns. No case may have them all that did not on the base."""

    @model_validator(mode="after")
    def _holds_something(self) -> "Gate":
        if (self.at_least is None and self.at_most is None) != (self.metric is None):
            raise ValueError("`metric` goes with `at_least` or `at_most`; add what is missing")
        if not (self.metric or self.no_regression or self.no_new):
            raise ValueError("holds it to nothing; add a `metric`, `no_regression` or `no_new`")
        return self


class TrackSettings(Settings):
    """A track's section of params.yaml.

    `preparing`, `predicting`, `judging` and `scoring` each give what one stage depends on, and so
    decide which stages a changed setting reruns.
    """

    datasets: Mapping[Name, Dataset]
    """The sets of cases, each under a name of your choice."""
    systems: Mapping[Name, System]
    """What is measured, each under a name of your choice."""
    gates: list[Gate] = []
    """The conditions under which `secgauge check` fails."""
    baseline: str | None = None
    """The system that the report compares each other one with."""

    dataset_model: ClassVar[type[Dataset]] = Dataset
    formats: ClassVar[Registry]
    system_kinds: ClassVar[Kinds]
    judge_kinds: ClassVar[Kinds | None] = None

    def uses_plugins(self) -> bool:
        """Whether a dataset, system, judge or tool needs code from another package."""
        if any(self.formats.code_of(each.format) for each in self.datasets.values()):
            return True
        values = [value for owner in (self, *self.systems.values()) for _, value in owner]
        kinds = [*self.systems.values(), *(each for each in values if isinstance(each, Kind))]
        return any(kind.plugin_code for kind in kinds)

    def preparing(self, dataset: Dataset) -> dict[str, Any]:
        code = self.formats.code_of(dataset.format)
        return dataset.fingerprint() | ({"plugin": code} if code else {})

    def predicting(self, system: System) -> dict[str, Any]:
        return dict(system.fingerprint())

    def judging(self, system: System) -> dict[str, Any]:
        return {}

    def scoring(self) -> dict[str, Any]:
        return {}

    def measuring(self) -> dict[str, Any]:
        """The scoring settings, stored with a score so that any later diff can measure it."""
        keys = {key for key, value in self if key in self.scoring() and not any(files_of(value))}
        return self.model_dump(mode="json", include=keys)

    def judge_of(self, system: System) -> Judge | None:
        return None

    def datasets_of(self, system: System) -> list[str]:
        return sorted(set(system.datasets or self.datasets))

    @model_validator(mode="after")
    def _references_hold(self) -> "TrackSettings":
        for name, dataset in self.datasets.items():
            if dataset.format is not None and dataset.format not in self.formats:
                remedy = suggest(dataset.format, self.formats)
                raise ValueError(f"datasets.{name}.format: {dataset.format!r} is unknown; {remedy}")
        for name, system in self.systems.items():
            if not self.datasets:
                raise ValueError(
                    f"systems.{name} has no dataset; add one, or write `systems: {{}}`"
                )
            for unknown in sorted(set(system.datasets) - set(self.datasets)):
                remedy = suggest(unknown, self.datasets)
                raise ValueError(f"systems.{name}.datasets: {unknown!r} is unknown; {remedy}")
            judge = self.judge_of(system)
            if judge and "repeats" in judge.model_fields_set:
                raise ValueError("judge.repeats is a setting of systems, not judges; remove it")
        for number, gate in enumerate(self.gates):
            if gate.system not in self.systems:
                remedy = suggest(gate.system, self.systems)
                raise ValueError(f"gates.{number}.system: {gate.system!r} is unknown; {remedy}")
        if self.baseline not in (None, *self.systems):
            remedy = suggest(self.baseline or "", self.systems)
            raise ValueError(f"baseline: {self.baseline!r} is unknown; {remedy}")
        return self
