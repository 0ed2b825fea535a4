"""The settings that every track has."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from secgauge.core.errors import suggest
from secgauge.core.kinds import Kinds
from secgauge.core.registry import Registry, module_with
from secgauge.core.settings import Kind, Name, Settings, Texts, UserFile, files_of
from secgauge.core.validation import Folded
from secgauge.core.variants import entry_of
from secgauge.execute.source.settings import programs_in
from secgauge.judge.judges import Judge
from secgauge.systems.system import System

SYSTEMS = Path("data/systems")
"""The one folder of systems' files that DVC watches by itself."""


def formats_of(track: str) -> Registry:
    """The importers that a dataset's `format` can name. tracks/importing.py says what they do."""
    package = f"secgauge.tracks.{track}.formats"
    return Registry(f"secgauge.formats.{track}", package, module_with("read"))


Share = Annotated[float, Field(ge=0, le=1)]
Split = Literal["public", "private"]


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
    split: Annotated[Split | None, Folded] = None
    """Which part of the file to take. The private part is a private dataset."""
    private_share: Share = 0.2
    """The share of the clusters (of repositories, for pairs) that a hash makes private."""

    # DVC watches the path itself.
    operational = {"path", "keep_in_git"}

    @classmethod
    def is_private(cls, entry: Mapping[str, Any]) -> bool:
        """For an entry of any revision's params.yaml, which today's rules may not accept."""
        return bool(entry.get("private")) or str(entry.get("split")).strip().lower() == "private"

    def has_private_rows(self) -> bool:
        """Whether its file holds private cases, even if this dataset leaves them out."""
        return self.private or self.split is not None

    @model_validator(mode="before")
    @classmethod
    def _private_split_is_private(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not cls.is_private(data):
            return data
        if not data.get("private", True):
            raise ValueError("a private split is never pushed; remove `private`")
        return {"private": True} | data

    def goes_by(self, name: str) -> set[str]:
        """The words by which a system's `tuned_on` can mean this dataset, given its name."""
        return {name, self.path.as_posix()}

    def located(self) -> Self:
        """This dataset, with the path of the file if it names a folder with one JSONL file."""
        if self.format is None and len(inside := list(self.path.glob("*.jsonl"))) == 1:
            return self.model_copy(update={"path": inside[0]})
        return self


class Gate(Settings):
    """What `secgauge pr` and `secgauge check` hold one system to."""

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
    margin: NonNegativeFloat | None = None
    """The most that the primary metric may lose. The change's 95% interval must rule out more."""
    primary: str | None = None
    """The metric that decides this gate, in place of the track's."""
    guards: Texts | None = None
    """The metrics that may not get worse under this gate, in place of the track's."""

    def holds(self, system: str) -> bool:
        """Whether it is this system's gate. A matrix's gate holds each of its variants."""
        return self.system in (system, entry_of(system))

    @property
    def needs_base(self) -> bool:
        return self.no_regression or bool(self.no_new) or self.margin is not None

    @model_validator(mode="after")
    def _holds_something(self) -> "Gate":
        if (self.at_least is None and self.at_most is None) != (self.metric is None):
            raise ValueError("`metric` goes with `at_least` or `at_most`; add what is missing")
        if self.guards is not None and not self.no_regression:
            raise ValueError("`guards` goes with `no_regression`; add that")
        if self.primary and not self.no_regression and self.margin is None:
            raise ValueError("`primary` goes with `no_regression` or `margin`; add one")
        if not (self.metric or self.needs_base):
            raise ValueError(
                "holds it to nothing; add a `metric`, `no_regression`, `no_new` or `margin`"
            )
        return self


class AcceptedLoss(Settings):
    """A loss that is meant. It counts only in the pull request that adds it."""

    system: str
    """The name of the system that loses."""
    dataset: str
    """The dataset on which it loses."""
    cases: Texts = []
    """The ids of the cases that gates against the base leave out."""
    removed: bool = False
    """Whether the system is no longer scored on this dataset."""
    reason: Annotated[str, Field(min_length=1)]
    """Why, for the comment."""

    @model_validator(mode="after")
    def _names_the_loss(self) -> "AcceptedLoss":
        if bool(self.cases) == self.removed:
            raise ValueError("should name the loss; give either `cases` or `removed: true`")
        return self


class Gating(Settings):
    """The settings of a track that say what a change is held to."""

    gates: list[Gate] = []
    """The conditions under which `secgauge pr` and `secgauge check` fail."""
    primary: str | None = None
    """The metric that decides verdicts and ranks, in place of the track's own."""
    guards: Texts | None = None
    """The other metrics that a change may not make worse, in place of the track's own."""
    accept: list[AcceptedLoss] = []
    """The losses that this pull request makes on purpose."""


def _dvc_sees(path: Path) -> bool:
    """Whether a dependency on data/systems/ covers it. DVC follows no link to a folder."""
    inside = Path(os.path.relpath(path))
    if not inside.is_relative_to(SYSTEMS):
        return False
    above = [each for each in inside.parents if SYSTEMS in each.parents]
    return not any(it.is_symlink() and it.is_dir() for it in (*above, inside, *inside.rglob("*")))


class TrackSettings(Gating):
    """A track's section of params.yaml.

    `preparing`, `predicting`, `judging` and `scoring` each give what one stage depends on, and so
    decide which stages a changed setting reruns.
    """

    datasets: Mapping[Name, Dataset]
    """The sets of cases, each under a name of your choice."""
    systems: Mapping[Name, System]
    """What is measured, each under a name of your choice."""
    baseline: str | None = None
    """The system that the report compares each other one with."""

    dataset_model: ClassVar[type[Dataset]] = Dataset
    formats: ClassVar[Registry]
    system_kinds: ClassVar[Kinds]
    judge_kinds: ClassVar[Kinds | None] = None

    def kinds(self) -> dict[str, Kind]:
        """Each system, judge and tool, by its key in the track's section."""
        systems = {f"systems.{name}": system for name, system in self.systems.items()}
        nested = {
            f"{key}.{name}": value for key, system in systems.items() for name, value in system
        }
        values = systems | nested | dict(self)
        return {key: value for key, value in values.items() if isinstance(value, Kind)}

    def uses_plugins(self) -> bool:
        """Whether a dataset, system, judge or tool needs code from another package."""
        if any(self.formats.code_of(each.format) for each in self.datasets.values()):
            return True
        return any(kind.plugin_code for kind in self.kinds().values())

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
        keys |= {key for key in ("primary", "guards") if getattr(self, key) is not None}
        return self.model_dump(mode="json", include=keys)

    def needs_watching(self) -> bool:
        """Whether DVC must rerun `plan` every time, as it cannot see all that a result rests on."""
        has_source = any(program.found().digest for program in programs_in(self))
        return has_source or self.uses_plugins() or not all(map(_dvc_sees, self.user_files()))

    def judge_of(self, system: System) -> Judge | None:
        return None

    def datasets_of(self, system: System) -> list[str]:
        return sorted(set(system.datasets or self.datasets))

    def is_tuned(self, system: System, dataset: str) -> bool:
        """Whether the system was chosen among variants on this dataset."""
        known = self.datasets.get(dataset)
        return not set(system.tuned_on).isdisjoint(known.goes_by(dataset) if known else [dataset])

    def entries(self) -> dict[str, list[str]]:
        """The systems that each entry of params.yaml stands for: itself, or its variants."""
        found: dict[str, list[str]] = {}
        for name in self.systems:
            found.setdefault(entry_of(name), []).append(name)
        return found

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
            words = {word for key, each in self.datasets.items() for word in each.goes_by(key)}
            for unknown in sorted(set(system.tuned_on) - words):
                remedy = suggest(unknown, self.datasets)
                raise ValueError(f"systems.{name}.tuned_on: {unknown!r} is no dataset; {remedy}")
            judge = self.judge_of(system)
            if judge and "repeats" in judge.model_fields_set:
                raise ValueError("judge.repeats is a setting of systems, not judges; remove it")
        for number, gate in enumerate(self.gates):
            if not any(map(gate.holds, self.systems)):
                remedy = suggest(gate.system, self.systems)
                raise ValueError(f"gates.{number}.system: {gate.system!r} is unknown; {remedy}")
        if self.baseline not in (None, *self.systems):
            remedy = suggest(self.baseline or "", self.systems)
            raise ValueError(f"baseline: {self.baseline!r} is unknown; {remedy}")
        return self
