"""Comparing two sets of grades in pairs, the same way for every track."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from secgauge.pipeline.measuring import Measured
from secgauge.report.comparison import Comparison, Finding
from secgauge.report.flips import flips
from secgauge.stats.paired import Change
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track


@dataclass(frozen=True)
class Side:
    cases: pl.DataFrame
    grades: pl.DataFrame
    settings: TrackSettings


def signature(metrics: Mapping[str, Any]) -> dict[str, str]:
    parts = re.split(r"(?:^| )(data|system|prompt|judge|reviews|floors)=", metrics["signature"])
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def causes(base: Mapping[str, Any], head: Mapping[str, Any]) -> list[str]:
    """What their signatures say has changed."""
    old, new = signature(base), signature(head)
    # Only a model's version names who answered, or has a prompt beside it.
    system = "model" if "prompt" in old or "prompt" in new else "tool version"
    names = {"data": "dataset", "system": system, "reviews": "labels"}
    return [names.get(part, part) for part in old | new if old.get(part) != new.get(part)]


def _sort_out(track: Track[Any], base: pl.DataFrame, head: pl.DataFrame) -> dict[str, list[str]]:
    """Each case's id, under what became of the case."""
    old, new = (
        cases.select(
            "case_id",
            asked=pl.struct(*track.inputs).struct.json_encode(),
            truth=pl.struct("cluster", *track.truth).struct.json_encode(),
        )
        for cases in (base, head)
    )
    fate = (
        pl.when(pl.col("asked").is_null())
        .then(pl.lit("added"))
        .when(pl.col("asked_right").is_null())
        .then(pl.lit("removed"))
        .when(pl.col("asked") != pl.col("asked_right"))
        .then(pl.lit("edited"))
        .when(pl.col("truth") != pl.col("truth_right"))
        .then(pl.lit("relabelled"))
        .otherwise(pl.lit("kept"))
    )
    both = old.join(new, "case_id", "full", coalesce=True)
    return dict(both.group_by(fate).agg(pl.col("case_id").sort()).iter_rows())


def kept_grades(
    track: Track[Any], base: Side, head: Side
) -> tuple[dict[str, list[str]], pl.DataFrame, pl.DataFrame]:
    """The cases that differ, and both sides' grades on the others."""
    if base.cases.equals(head.cases):
        return {}, base.grades, head.grades
    fates = _sort_out(track, base.cases, head.cases)
    kept = pl.col("case_id").is_in(pl.lit(fates.pop("kept", []), pl.List(pl.String)))
    # A grade that is of no case stands only while its whole cluster is as it was.
    moved = pl.concat(side.cases.filter(~kept)["cluster"] for side in (base, head))
    keep = kept.fill_null(~pl.col("cluster").is_in(moved.implode()))
    return fates, base.grades.filter(keep), head.grades.filter(keep)


def compare(track: Track[Any], outline: Comparison, base: Side, head: Side) -> Comparison:
    """`outline`, filled in. What is tested stays `unclear` until it is `decided`."""
    fates, old, new = kept_grades(track, base, head)
    why = [cause for cause in causes(outline.base, outline.head) if cause != "dataset"]
    why += ["dataset"] * bool(fates.keys() - {"relabelled"}) + ["labels"] * ("relabelled" in fates)
    outline = replace(outline, why=list(dict.fromkeys(why)), cases=fates)
    if new.is_empty():
        return replace(outline, note="No case is the same on both sides.")
    flipped = flips(old, new)
    (metric,) = (it for it in track.metrics(head.settings, head.cases) if it.name == track.primary)
    change = Measured(track, old, base.settings).change(Measured(track, new, head.settings), metric)
    cases = fates | {"fixed": flipped.fixed, "broken": flipped.broken}
    result = replace(outline, change=change, cases=cases)
    moved = change.delta is None or abs(change.delta) > 1e-12
    if "judge" in why or ("floors" in why and moved):
        note = "The judges differ." if "judge" in why else "The rules of scoring differ."
        return replace(result, change=Change(change.delta), note=note)
    if change.delta is None:
        return replace(result, note=f"On one side {track.primary} is unknown or undefined.")
    same = not moved and ("floors" in why or not (flipped.fixed or flipped.broken))
    return replace(result, verdict=Finding.SAME if same else Finding.UNCLEAR)


def outline(
    track: Track[Any],
    dataset: str,
    system: str,
    private: bool,
    base: Mapping[str, Any],
    head: Mapping[str, Any],
) -> Comparison:
    return Comparison(
        track.name, dataset, system, track.primary, track.lower_is_better, private, base, head
    )
