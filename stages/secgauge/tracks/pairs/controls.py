"""Trivial systems, which a real one must beat."""

from collections.abc import Callable

import polars as pl

from secgauge.core.provenance import Mark, Provenance
from secgauge.core.status import Status
from secgauge.core.tables import Output
from secgauge.systems.system import System
from secgauge.systems.task import Task
from secgauge.tracks.pairs.cases import PREDICTIONS, SIDES
from secgauge.tracks.pairs.questions import OVERALL
from secgauge.tracks.pairs.settings import PairsSettings
from secgauge.tracks.track import Evidence

ALWAYS = "always"
"""The name of a score that alerts whatever the floors are."""

_HALF_AT_CHARS = 1000


def controls(cases: pl.DataFrame, settings: PairsSettings) -> dict[str, Evidence]:
    always = _scoring(cases, "constant", pl.lit(ALWAYS), lambda source: pl.lit(1.0))
    return {"always-alert": Evidence(cases, always), "shorter": Evidence(cases, shorter(cases))}


class Shorter(System):
    """The control `shorter` as a system: it takes the shorter side for the faulty one."""

    def answer(self, task: Task) -> Output:
        return Output(shorter(task.inputs), Provenance(self.kind, marks=(Mark.CONTROL,)))


def shorter(inputs: pl.DataFrame) -> pl.DataFrame:
    """The score falls strictly with the side's length in characters."""
    return _scoring(
        inputs,
        "length",
        pl.col("domain").replace_strict(OVERALL),
        lambda source: _HALF_AT_CHARS / (_HALF_AT_CHARS + source.str.len_chars()),
    )


def _scoring(
    inputs: pl.DataFrame, basis: str, question: pl.Expr, score: Callable[[pl.Expr], pl.Expr]
) -> pl.DataFrame:
    parts = [
        inputs.select(
            "case_id",
            repeat=pl.lit(0, pl.Int64),
            side=pl.lit(side),
            status=pl.lit(Status.OK.value),
            answers=pl.concat_list(pl.struct(question=question, yes=score(pl.col(side)))),
            basis=pl.lit(basis),
        )
        for side in SIDES
    ]
    return pl.concat([PREDICTIONS.frame([]), *parts], how="diagonal")
