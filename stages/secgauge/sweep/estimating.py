"""What a sweep will buy at most, found by a dry run of every variant on every part."""

from collections.abc import Sequence
from dataclasses import dataclass

from secgauge.core.provenance import total_cost
from secgauge.pipeline.estimates import of_track
from secgauge.runner.estimate import Estimate
from secgauge.sweep.racing import INCUMBENT, places_after
from secgauge.sweep.running import Sweep


@dataclass(frozen=True)
class Forecast:
    """The systems' first calls that are not stored. A cost is None if it is unknown."""

    calls: int
    cost_usd: float | None
    grid_calls: int
    """For every variant on every case."""
    grid_cost_usd: float | None
    has_paid_judge: bool


def forecast(sweep: Sweep) -> Forecast:
    """It assumes that the variants with the most left to buy are the ones that survive."""
    count, parts = len(sweep.variants), sweep.parts
    survivors = [places_after(count, done) for done in range(len(parts.rounds))]
    calls, costs, grid, has_paid_judge = 0, [], [], False
    for clusters, places in zip([*parts.rounds, parts.holdout], [*survivors, 1], strict=True):
        steps = [dict(of_track(sweep.evaluation(n, clusters), locked=False)) for n in range(count)]
        has_paid_judge |= any("judge" in each for each in steps)
        estimates = [each.get("predict", Estimate(0, 0, cost_usd=0.0)) for each in steps]
        grid += estimates
        calls += int(_most([each.calls or 0 for each in estimates], places))
        known = [each.cost_usd for each in estimates if each.cost_usd is not None]
        costs.append(_most(known, places) if len(known) == count else None)
    grid_calls = sum(each.calls or 0 for each in grid)
    grid_cost = total_cost(each.cost_usd for each in grid)
    return Forecast(calls, total_cost(costs), grid_calls, grid_cost, has_paid_judge)


def _most(amounts: Sequence[float], places: int) -> float:
    """The incumbent's amount, and the largest of the others' for so many places."""
    others = sorted((it for n, it in enumerate(amounts) if n != INCUMBENT), reverse=True)
    return amounts[INCUMBENT] + sum(others[:places])
