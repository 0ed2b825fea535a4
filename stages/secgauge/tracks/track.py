"""What a track gives the pipeline, which does everything else."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import polars as pl

from secgauge.core.charts import Chart
from secgauge.core.markdown import Grid
from secgauge.core.provenance import Provenance
from secgauge.core.records import Placed
from secgauge.core.tables import Row, Schema
from secgauge.judge.hearing import Hearing
from secgauge.runner.work import Runner
from secgauge.stats.measures import Measure
from secgauge.systems.system import System
from secgauge.systems.task import Task
from secgauge.tracks.settings import TrackSettings

S = TypeVar("S", bound=TrackSettings)
S_contra = TypeVar("S_contra", bound=TrackSettings, contravariant=True)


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


class MakesHearing(Protocol[S_contra]):
    """A subclass of `Hearing`."""

    verdicts: Schema

    def __call__(
        self, cases: pl.DataFrame, predictions: pl.DataFrame, settings: S_contra, runner: Runner
    ) -> Hearing: ...

    def needed(self, predictions: pl.DataFrame) -> bool: ...


@dataclass(frozen=True)
class Track(Generic[S]):
    name: str
    cases: Schema
    predictions: Schema
    grades: Schema
    """Has `case_id`, `cluster`, `status` and `loss`, which is 0 for a case that was right."""

    read: Callable[[Any, S], Iterable[Placed[Row]]]
    group: str
    """The column of cases that `only` chooses by."""
    inputs: Sequence[str]
    """The columns that a system gets. The first names one thing to ask it."""
    truth: Sequence[str]

    task: Callable[[pl.DataFrame, S, Runner], Task]
    controls: Callable[[pl.DataFrame, S], Mapping[str, Evidence]]
    grade: Callable[[Evidence, S], pl.DataFrame]
    tally: Callable[[S, bool], Mapping[str, pl.Expr]]
    """What each grade adds to the counts. Unanswered cases are right if the flag is set."""
    metrics: Callable[[S, pl.DataFrame], Sequence[Metric]]
    primary: str
    shown: Sequence[str]
    """The columns of grades that `secgauge show` lists."""
    item: Sequence[str] = ("case_id",)
    """The columns that name the same graded thing in two systems' grades."""
    lower_is_better: bool = False
    slices: Sequence[str] = ()
    judging: MakesHearing[S] | None = None
    claims: Callable[[System, S], Collection[str] | None] | None = None
    """The groups that a system takes, in a track whose groups are different tasks; None for all."""
    comparisons: Callable[[Mapping[str, pl.DataFrame]], Iterable[tuple[str, Grid]]] = lambda _: ()
    """Titled tables from all systems' grades. They hold no case's id, which may be private."""
    compares_controls: bool = False
    """Whether `comparisons` gets the controls' grades too."""
    marks: Callable[[Mapping[str, Any], pl.DataFrame], Iterable[str]] = lambda metrics, grades: ()
    """What its metrics and grades earn a system. A control comes with no metrics."""
    check_together: Callable[[Mapping[str, pl.DataFrame], S], None] = lambda datasets, settings: (
        None
    )
    """Raises if the datasets' cases, each of which is sound, do not fit together."""
    details: Callable[[Mapping[str, Any], S], Sequence[Grid]] = lambda metrics, settings: ()
    charts: Callable[[Mapping[str, Any], pl.DataFrame, S], Iterable[Chart]] = (
        lambda metrics, grades, settings: ()
    )
    tier: Callable[[pl.DataFrame], str] | None = None
    """Which of its several runs of each case the primary metric of these grades is about."""
    entangled: bool = False
    """Whether a case's grade depends on the other cases of its cluster."""
    given: Sequence[str] = ()
    """The columns of predictions that record an input which the case leaves open."""
    vocabulary: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By column, the values that a gate can name even while no grade has them."""
    secret: Collection[str] = ()
    """The columns that may hold secret values, and that no report shows."""
    pages: Callable[[pl.DataFrame, pl.DataFrame, pl.DataFrame | None], Mapping[str, str]] = (
        lambda grades, predictions, baseline: {}
    )
    """One system's Markdown files by name, given the baseline's grades too. They may be private."""
    reads: Callable[[pl.DataFrame], Collection[Path]] = lambda cases: ()
    """The folders that cases name, and whose content is part of them."""
    files: Callable[[pl.DataFrame, S], Mapping[str, str]] = lambda cases, settings: {}
    """Each case's file by its id, in a track where one report may cover a whole dataset."""
