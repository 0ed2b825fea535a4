"""What a track gives the pipeline, which does everything else."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import polars as pl

from secgauge.core.records import Placed
from secgauge.core.tables import Row, Schema, Table
from secgauge.report.charts import Chart
from secgauge.report.markdown import Grid
from secgauge.runner.session import Runner
from secgauge.stats.measures import Measure
from secgauge.tracks.settings import TrackSettings

S = TypeVar("S", bound=TrackSettings)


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
    system: Any = None
    """Whose predictions they are, for a judge."""
    about: dict[str, Any] | None = None
    """What the predict step recorded about the predictions, when a system is being scored."""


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


@dataclass(frozen=True)
class Trial:
    """What `secgauge calibrate` has to try a judge on."""

    cases: pl.DataFrame
    labels: Path
    predictions: Callable[[], pl.DataFrame]
    """The answers of the system that was named, for labels that do not hold their own."""


@dataclass(frozen=True)
class Judging(Generic[S]):
    verdicts: Schema
    judge: Callable[[Any, Evidence, S, Runner], Output]
    calibrate: Callable[[Any, Trial, S, Runner], Mapping[str, float | None]]
    check: Callable[[Any, Evidence, S, Runner], None]
    """Raises what `judge` would raise whatever the answers are. It gets no predictions."""
    needed: Callable[[pl.DataFrame], bool]
    """Whether these predictions hold anything that a judge is asked about."""


@dataclass(frozen=True)
class Track(Generic[S]):
    name: str
    cases: Schema
    predictions: Schema
    grades: Schema
    """Has `case_id`, `cluster`, `status` and `loss`, which is 0 for a case that was right."""

    read: Callable[[Any, S], Iterable[Placed[Row]]]
    """A row that is `unreviewed` is counted and not scored. `labelled_by_model` names a model."""
    group: str
    """The column of cases that `only` chooses by."""
    inputs: Sequence[str]
    """The columns that a system gets. The first names one thing to ask it."""
    truth: Sequence[str]

    predict: Callable[[Any, pl.DataFrame, S, Runner], Output]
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
    judging: Judging[S] | None = None
    claims: Callable[[Any, S], Collection[str] | None] | None = None
    """The groups that a system takes, in a track whose groups are different tasks; None for all."""
    comparisons: Callable[[Mapping[str, pl.DataFrame]], Iterable[tuple[str, Grid]]] = lambda _: ()
    """Titled tables from all systems' grades, which here also have their `marks` and `judge`.

    They hold no case's id, which may be private.
    """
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
    check: Callable[[Any], str] = lambda system: "needs nothing"
    """For `secgauge doctor`: tries a system that is no model, and says what it found."""
