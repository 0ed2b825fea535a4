"""Each system's rates and lift, by tier and by category."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from secgauge.core.charts import Chart, Point
from secgauge.core.markdown import Grid
from secgauge.core.status import UNKNOWN
from secgauge.stats.measures import Drop, Proportion
from secgauge.stats.paired import Change, holm
from secgauge.tracks.prevention.metrics import RATES, TOTALS
from secgauge.tracks.prevention.settings import PreventionSettings, Tier

_LIFT = Drop(Proportion(["bare"], ["of_bare"]), Proportion(["own"], ["of_own"]))


def _lift(grades: pl.DataFrame, tier: Tier) -> Change:
    if grades["status"].is_in(UNKNOWN).any():
        return Change(None)
    bare, own = (pl.col("failure").filter(tier=each.value) for each in (Tier.BARE, tier))
    counts = grades.group_by("cluster").agg(
        bare=bare.sum(), of_bare=bare.count(), own=own.sum(), of_own=own.count()
    )
    columns = counts.sort("cluster").drop("cluster").cast(pl.Float64)
    return _LIFT.paired({column.name: column.to_numpy() for column in columns})


def _points(lift: float | None) -> str | None:
    return None if lift is None else f"{100 * lift + 0.0:+.1f}"


def _span(low: float | None, high: float | None) -> str | None:
    return None if low is None else f"{_points(low)} to {_points(high)}"


def comparisons(grades: Mapping[str, pl.DataFrame]) -> Iterator[tuple[str, Grid]]:
    for name, own in grades.items():
        if (grid := _categories(own)).rows:
            yield f"{name}: lift by category, in points", grid


def _categories(grades: pl.DataFrame) -> Grid:
    """Holm's correction runs over one tier's categories."""
    groups = sorted(grades.drop_nulls("category").partition_by("category", as_dict=True).items())
    rows = []
    for tier in list(Tier)[1:]:
        lifts = {name: _lift(own, tier) for (name,), own in groups}
        known = {name: lift for name, lift in lifts.items() if lift.delta is not None}
        adjusted = holm([lift.p or 0.0 for lift in known.values()])
        for (name, lift), p in zip(known.items(), adjusted, strict=True):
            span = _span(*lift.interval or (None, None))
            note = "regressed" if (lift.delta or 0) < 0 else None
            rows.append([tier.value, name, _points(lift.delta), span, p, note])
    return Grid(["tier", "category", "lift", "95% interval", "p (Holm)", "note"], rows)


def details(values: Mapping[str, Any], settings: PreventionSettings) -> list[Grid]:
    names = [*(f"{name}_rate" for name in RATES), *TOTALS]
    tiers, lifts = [], []
    for tier in Tier:
        figures = [values[f"{name}_{tier}"] for name in names]
        if any(figure is not None for figure in figures):
            figures[-3:-1] = [tokens and round(tokens) for tokens in figures[-3:-1]]
            tiers.append([tier.value, *figures])
        if (lift := values.get(key := f"lift_{tier}")) is not None:
            span = _span(values[f"{key}_ci_low"], values[f"{key}_ci_high"])
            tests = [values[f"{key}_p"], values[f"relative_{key}"]]
            lifts.append([tier.value, _points(lift), span, *tests])
    grids = [
        Grid(["tier", *names], tiers),
        Grid(["tier", "lift in points", "95% interval", "p", "relative"], lifts),
    ]
    return [grid for grid in grids if grid.rows]


def charts(
    values: Mapping[str, Any], grades: pl.DataFrame, settings: PreventionSettings
) -> Iterator[Chart]:
    for metric in ("failure_rate", "lift"):
        points = [
            Point(tier, values[key], None, values[f"{key}_ci_low"], values[f"{key}_ci_high"])
            for tier in Tier
            if values.get(key := f"{metric}_{tier}") is not None
        ]
        if points:
            yield Chart("ranges", f"{metric.replace('_', ' ')} by tier", metric, "tier", points)
