"""The report's tables across systems and controls."""

from collections.abc import Iterator, Mapping

import polars as pl

from secgauge.core.markdown import Grid
from secgauge.core.status import UNKNOWN
from secgauge.stats.ranking import average_precision, exactly
from secgauge.tracks.pairs.curves import floor_sweep
from secgauge.tracks.pairs.grade import PairOutcome
from secgauge.tracks.pairs.metrics import ranked_score

_FLOORS = [step / 10 for step in range(1, 10)]
# A smaller slice has too few pairs for its AP to mean anything.
_LEAST_PAIRS = 5


def comparisons(grades: Mapping[str, pl.DataFrame]) -> Iterator[tuple[str, Grid]]:
    known = {name: it for name, it in grades.items() if not it["status"].is_in(UNKNOWN).any()}
    outcomes = [
        [name, *((it["pair_outcome"] == outcome.value).sum() for outcome in PairOutcome)]
        for name, it in known.items()
    ]
    yield "Pairs with one faulty side", Grid(["system", *PairOutcome], outcomes)
    sweeps = [[name, *floor_sweep(it, _FLOORS)["f1"]] for name, it in known.items()]
    yield "F1 with one floor for every question", Grid(["system", *map(str, _FLOORS)], sweeps)
    for column in ("language", "cwe"):
        columns = [_ap_by(it, column) for it in known.values()]
        rows = [
            [group, pairs, *(each[group][1] for each in columns)]
            for group, (pairs, _) in columns[0].items()
            if pairs >= _LEAST_PAIRS
        ]
        if rows and len(columns[0]) > 1:
            yield f"AP by {column}", Grid([column, "pairs", *known], rows)


def _ap_by(grades: pl.DataFrame, column: str) -> dict[str, tuple[int, float | None]]:
    sides = grades.select("case_id", "positive", score=ranked_score(), group=column)
    if sides.schema["group"] == pl.List:
        sides = sides.explode("group")
    return {
        str(group): (
            part["case_id"].n_unique(),
            exactly(average_precision, part["score"].to_numpy(), part["positive"].to_numpy()),
        )
        for (group,), part in sorted(sides.drop_nulls().partition_by("group", as_dict=True).items())
    }
