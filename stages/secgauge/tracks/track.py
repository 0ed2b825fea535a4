"""What a track gives the pipeline, which does everything else."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

import polars as pl

from secgauge.core.charts import Chart
from secgauge.core.markdown import Grid
from secgauge.core.provenance import Provenance
from secgauge.core.records import Placed
from secgauge.core.tables import Row, Schema, Table
from secgauge.judge.hearing import Hearing
from secgauge.runner.work import Runner
from secgauge.stats.measures import Measure
from secgauge.systems.system import System
from secgauge.systems.task import Task
from secgauge.tracks.settings import TrackSettings

S = TypeVar("S", bound=TrackSettings)
S_contra = TypeVar("S_contra", bound=TrackSettings, contravariant=True)
Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Output:
    """A system's predictions or a judge's verdicts.

    The table's `about` has `version`, `cost_usd` and `marks`; tracks/outputs.py builds it.
    """

    table: Table
    responses: bytes | None = None


@dataclass(frozen=True)
class Evidence:
    cases: pl.DataFrame
    predictions: pl.DataFrame
    verdicts: pl.DataFrame | None = None
    provenance: Provenance | None = None
    """What made the predictions, when a system is being scored."""


@dataclass(frozen=True)
class Metric:
    name: str
    measure: Measure | None
    """None where the metric does not exist for these cases."""
    headline: bool = False
    """Whether it goes into the committed files and the scoreboard."""
    bounded: bool = False
    """Whether the worst and the best outcome of unanswered cases are its extremes."""
    slices: Collection[str] | None = None
    """The track's slices in which it means something; None for all."""
    better: Better | None = None
    """Which way is better. Without it, the metric can be neither the primary nor a guard."""
    guard: bool = False
    """Whether a change may not make it worse, unless the settings name other guards."""
    primary: bool = False
    """Whether it takes the place of the track's primary metric for these cases."""
    of_answered: bool = False
    """Whether it counts only the cases that were answered, and so has a value without the rest."""


@dataclass(frozen=True)
class Detections:
    """How to read a grade as a truth or a false alarm. Each is an expression on the grades."""

    truth: pl.Expr
    """Whether it is about something to get right, which it did if its loss is 0."""
    kinds: pl.Expr
    """A list of the kinds that it belongs to."""
    false_alarm: pl.Expr = field(default_factory=lambda: pl.lit(False))
    unlabelled: pl.Expr = field(default_factory=lambda: pl.lit(False))
    """Whether it is a finding of a kind that the dataset does not label."""
    only_listed: pl.Expr = field(default_factory=lambda: pl.lit(False))
    """Whether such a finding is no false alarm even in a clean case."""
    rules: pl.Expr = field(default_factory=lambda: pl.lit([], pl.List(pl.String)))
    """A list of the rules that fired."""
    line: pl.Expr = field(default_factory=lambda: pl.lit(None, pl.Int64))
    file: str | None = None
    """The column of cases that names a case's file, unless its grades have a `file`."""


class MakesHearing(Protocol[S_contra]):
    """A subclass of `Hearing`."""

    verdicts: Schema

    def __call__(
        self, cases: pl.DataFrame, predictions: pl.DataFrame, settings: S_contra, runner: Runner
    ) -> Hearing: ...

    def needed(self, predictions: pl.DataFrame) -> bool: ...


@dataclass(frozen=True)
class Data(Generic[S]):
    """What a track's cases are."""

    cases: Schema
    read: Callable[[Any, S], Iterable[Placed[Row]]]
    """Reads a dataset's rows. One that is `unreviewed` is counted and not scored."""
    group: str
    """The column that `only` chooses by."""
    inputs: Sequence[str]
    """The columns that a system gets. The first names one thing to ask it."""
    truth: Sequence[str]
    claims: Callable[[System, S], Collection[str] | None] | None = None
    """The groups that a system takes, in a track whose groups are different tasks; None for all."""
    reads_split: bool = False
    """Whether `read` gives only the dataset's `split`. If not, the clusters are split by a hash."""
    check_together: Callable[[Mapping[str, pl.DataFrame], S], None] = lambda *_: None
    """Raises if the datasets' cases, each of which is sound, do not fit together."""
    folders: Callable[[pl.DataFrame], Collection[Path]] = lambda cases: ()
    """The folders that cases name, and whose content is part of them."""
    addresses: Collection[str] = ()
    """The inputs that only say where a case's files lie, which is no part of the case."""
    optional_fields: Collection[str] = ()
    """Columns and their fields that leave a dataset's digest as it is while they are null."""

    @property
    def content(self) -> list[str]:
        """The inputs that make a case what it is."""
        return [name for name in self.inputs if name not in self.addresses]

    def as_digested(self, cases: pl.DataFrame) -> bytes:
        """What is derived from these columns stays out, so that our code cannot change it."""
        columns = dict.fromkeys(["case_id", "cluster", *self.content, *self.truth])
        text = cases.select(*columns).write_ndjson()
        if self.optional_fields:
            text = re.sub(rf',"({"|".join(self.optional_fields)})":null', "", text)
        return text.encode()

    files: Callable[[pl.DataFrame, S], Mapping[str, str]] = lambda cases, settings: {}
    """Each case's file by its id, in a track where one report may cover a whole dataset."""


@dataclass(frozen=True)
class Scoring(Generic[S]):
    """How predictions become grades, and grades become metrics that can be compared."""

    grades: Schema
    """Has `case_id`, `cluster`, `status` and `loss`, which is 0 for a case that was right."""
    grade: Callable[[Evidence, S], pl.DataFrame]
    controls: Callable[[pl.DataFrame, S], Mapping[str, Evidence]]
    tally: Callable[[S, bool], Mapping[str, pl.Expr]]
    """What each grade adds to the counts. Unanswered cases are right if the flag is set."""
    metrics: Callable[[S, pl.DataFrame], Sequence[Metric]]
    primary: str
    detections: Detections
    lower_is_better: bool = False
    slices: Sequence[str] = ()
    """The columns of grades by which metrics are broken down."""
    item: Sequence[str] = ("case_id",)
    """The columns that name the same graded thing in two systems' grades."""
    marks: Callable[[Mapping[str, Any], pl.DataFrame], Iterable[str]] = lambda *_: ()
    """The marks that its metrics and grades earn a system. A control comes with no metrics."""
    tier: Callable[[pl.DataFrame], str] | None = None
    """Which of its several runs of each case the primary metric of these grades is about."""
    graded_by_cluster: bool = False
    """Whether a case's grade depends on the other cases of its cluster."""
    chosen_at_run_time: Sequence[str] = ()
    """Prediction columns that record an input, such as the commit that a branch resolved to."""
    vocabulary: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By column, the values that a gate can name even while no grade has them."""

    def primary_among(self, metrics: Iterable[Metric]) -> str:
        return next((metric.name for metric in metrics if metric.primary), self.primary)


@dataclass(frozen=True)
class Display(Generic[S]):
    """What `show` and the report add for this track."""

    shown: Sequence[str]
    """The columns of grades that `secgauge show` lists."""
    secret: Collection[str] = ()
    """The columns that may hold secret values, and that no report shows."""
    right: pl.Expr = field(default_factory=lambda: pl.col("loss") == 0)
    """Whether a grade is of a right answer; null if that is not known."""
    comparisons: Callable[[Mapping[str, pl.DataFrame]], Iterable[tuple[str, Grid]]] = lambda _: ()
    """Titled tables from all systems' grades. They hold no case's id, which may be private."""
    compares_controls: bool = False
    """Whether `comparisons` gets the controls' grades too."""
    details: Callable[[Mapping[str, Any], S], Sequence[Grid]] = lambda *_: ()
    charts: Callable[[Mapping[str, Any], pl.DataFrame, S], Iterable[Chart]] = lambda *_: ()
    pages: Callable[[pl.DataFrame, pl.DataFrame, pl.DataFrame | None], Mapping[str, str]] = (
        lambda *_: {}
    )
    """One system's Markdown files by name, from its grades, its predictions and the baseline's."""


@dataclass(frozen=True)
class Track(Generic[S]):
    """A kind of benchmark. tracks/advisory/track.py is the simplest example."""

    name: str
    data: Data[S]
    task: Callable[[pl.DataFrame, S, Runner], Task]
    predictions: Schema
    scoring: Scoring[S]
    display: Display[S]
    judging: MakesHearing[S] | None = None
