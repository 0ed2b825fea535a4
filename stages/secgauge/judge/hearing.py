"""A track's half of judging: what there is to decide, and how each kind of judge decides it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Self

import polars as pl

from secgauge.core.provenance import Provenance
from secgauge.core.tables import Output, Row, Schema
from secgauge.runner.prompts import Prompt
from secgauge.runner.session import Session
from secgauge.runner.work import Runner


class Hearing(ABC):
    """One system's predictions on one dataset, before a judge. Each method gives verdicts' rows."""

    verdicts: Schema

    def __init__(self, cases: pl.DataFrame, predictions: pl.DataFrame, runner: Runner) -> None:
        self.cases, self.predictions, self.runner = cases, predictions, runner

    @staticmethod
    @abstractmethod
    def needed(predictions: pl.DataFrame) -> bool:
        """Whether these predictions hold anything that a judge is asked about."""

    @abstractmethod
    def by_rules(self) -> Output:
        """Decide with no model."""

    @abstractmethod
    def by_labels(self, path: Path, may_be_none: bool = False) -> list[Row]:
        """Read the verdicts from a file, which must fit some case unless it `may_be_none`."""

    @abstractmethod
    def by_votes(self, session: Session, prompt: Prompt) -> list[Row]:
        """Put each question to a model, through `voting.poll`."""

    @abstractmethod
    def prompt(self, own: Path | None) -> Prompt:
        """The user's own prompt for a model judge, or else the built-in one."""

    @abstractmethod
    def voting(self) -> object:
        """The settings that bear on how a model votes."""

    @abstractmethod
    def labelled(
        self, path: Path, predictions: Callable[[], pl.DataFrame]
    ) -> tuple[Self, pl.DataFrame]:
        """A hearing of the answers that a file labels, and their right verdicts."""

    @abstractmethod
    def positives(self, verdicts: pl.DataFrame) -> dict[Hashable, tuple[str, bool]]:
        """For each thing that was decided: its cluster, and the yes or no that is calibrated."""

    @abstractmethod
    def further_agreement(self, right: pl.DataFrame, said: pl.DataFrame) -> dict[str, float | None]:
        """What `calibrate` reports beside that yes or no."""

    def output(
        self, rows: Sequence[Row], provenance: Provenance, responses: bytes | None = None
    ) -> Output:
        return Output(self.verdicts.frame(rows), provenance, responses)

    def overlaid(self, verdicts: pl.DataFrame, rows: Sequence[Row]) -> pl.DataFrame:
        """The verdicts, with these rows in place of those that have the same key."""
        new = self.verdicts.frame(rows)
        return pl.concat([verdicts.join(new, list(self.verdicts.key), "anti"), new])
