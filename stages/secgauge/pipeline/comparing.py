"""Comparing two sets of grades in pairs, the same way for every track."""

import re
from collections.abc import Iterable, Mapping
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
    predictions: pl.DataFrame
    grades: pl.DataFrame
    settings: TrackSettings


def signature(metrics: Mapping[str, Any]) -> dict[str, str]:
    """Labels fit one set of answers only, so two files of them count as one judge."""
    parts = re.split(r"(?:^| )(data|system|prompt|judge|reviews|floors)=", metrics["signature"])
    found = dict(zip(parts[1::2], parts[2::2], strict=True))
    if found.get("judge", "").startswith("labels@"):
        found |= {"judge": "labels", "reviews": found["judge"] + found.get("reviews", "")}
    return found


@dataclass(frozen=True)
class JudgeIdentity:
    settings: str | None
    model: str | None = None
    """The name of the model that answered; None if no model did."""

    def same_as(self, other: "JudgeIdentity") -> bool:
        names = {self.model, other.model} - {None}
        return self.settings == other.settings and len(names) <= 1


def judge_identity(metrics: Mapping[str, Any], needed: bool) -> JudgeIdentity:
    """A judge that was never asked is stored under the name in its settings, which is ignored."""
    version = signature(metrics).get("judge")
    if found := re.fullmatch(r"([\w-]+)(?::(.*))?(@\w+\+\w+)", version or ""):
        return JudgeIdentity(found[1] + found[3], found[2] if needed else None)
    return JudgeIdentity(version)


def judge_needed(track: Track[Any], predictions: pl.DataFrame) -> bool:
    return bool(track.judging and track.judging.needed(predictions))


def causes(base: Mapping[str, Any], head: Mapping[str, Any], judge_needed: bool) -> list[str]:
    """What their signatures say has changed."""
    old, new = signature(base), signature(head)
    if judge_identity(base, judge_needed).same_as(judge_identity(head, judge_needed)):
        old.pop("judge", None), new.pop("judge", None)
    system = "model" if "prompt" in old or "prompt" in new else "tool version"
    names = {"data": "dataset", "system": system, "reviews": "labels"}
    parts = [part for part in old | new if old.get(part) != new.get(part)]
    return [names.get(part, part) for part in parts if part != "reviews" or "judge" not in parts]


def _among(ids: Iterable[str], column: str = "case_id") -> pl.Expr:
    return pl.col(column).is_in(pl.lit(list(ids), pl.List(pl.String)))


def _fates(track: Track[Any], base: Side, head: Side) -> dict[str, list[str]]:
    """The ids of the cases that are not alike on both sides, by how they differ."""
    if base.cases.equals(head.cases) and not track.given:
        return {}
    key, sides = track.inputs[0], []
    for side in (base, head):
        given = side.predictions.select(key, *track.given).unique(key)
        cases = side.cases.join(given, key, "left") if track.given else side.cases
        asked, truth = (
            pl.struct(*dict.fromkeys(columns)).struct.json_encode()
            for columns in (track.inputs, ["cluster", *track.truth])
        )
        sides.append(cases.select("case_id", "cluster", *track.given, asked=asked, truth=truth))

    def differ(*columns: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(it) != pl.col(f"{it}_right") for it in columns)

    fate = pl.coalesce(
        pl.when(pl.col("asked").is_null()).then(pl.lit("added")),
        pl.when(pl.col("asked_right").is_null()).then(pl.lit("removed")),
        pl.when(differ("asked", *track.given)).then(pl.lit("edited")),
        pl.when(differ("truth")).then(pl.lit("relabelled")),
    )
    both = sides[0].join(sides[1], "case_id", "full", coalesce=True)
    both = both.select("case_id", pl.coalesce("cluster", "cluster_right"), fate=fate)
    if track.entangled:
        beside = pl.when(pl.col("fate").is_not_null().any().over("cluster"))
        both = both.with_columns(pl.col("fate").fill_null(beside.then(pl.lit("relabelled"))))
    return dict(both.drop_nulls("fate").group_by("fate").agg(pl.col("case_id").sort()).iter_rows())


def _rejudged(track: Track[Any], base: Side, head: Side) -> set[str]:
    """The cases that flipped although the system's answer to them is as it was."""
    key = track.inputs[0]
    old, new = (
        side.predictions.group_by(key).agg(said=pl.struct(pl.all()).struct.json_encode())
        for side in (base, head)
    )
    steady = head.cases.join(old.join(new, [key, "said"]), key, "semi")["case_id"]
    found = flips(base.grades, head.grades, track.item)
    return {*found["fixed"], *found["broken"]} & set(steady)


def kept_grades(
    track: Track[Any], base: Side, head: Side, labels_differ: bool
) -> tuple[dict[str, list[str]], pl.DataFrame, pl.DataFrame]:
    """The cases that differ, and both sides' grades on the others."""
    fates = _fates(track, base, head)
    apart = {case for cases in fates.values() for case in cases}
    if labels_differ and (rejudged := _rejudged(track, base, head) - apart):
        fates["relabelled"] = sorted({*fates.get("relabelled", ()), *rejudged})
        apart |= rejudged
    if not apart:
        return fates, base.grades, head.grades
    # A grade that is of no case stands only while its whole cluster is as it was.
    moved = pl.concat(side.cases.filter(_among(apart))["cluster"] for side in (base, head))
    keep = ~_among(apart).fill_null(_among(moved, "cluster"))
    return fates, base.grades.filter(keep), head.grades.filter(keep)


def compare(track: Track[Any], outline: Comparison, base: Side, head: Side) -> Comparison:
    """`outline`, filled in. What is tested stays `unclear` until it is `decided`."""
    needed = all(judge_needed(track, side.predictions) for side in (base, head))
    why = [cause for cause in causes(outline.base, outline.head, needed) if cause != "dataset"]
    fates, old, new = kept_grades(track, base, head, "labels" in why)
    why += ["dataset"] * bool(fates.keys() - {"relabelled"}) + ["labels"] * ("relabelled" in fates)
    if "repeat" in new and base.grades["repeat"].max() != head.grades["repeat"].max():
        why.append("repeats")
    outline = replace(outline, why=list(dict.fromkeys(why)), cases=fates, grades=(old, new))
    if new.is_empty():
        return replace(outline, note="No case is the same on both sides.")
    if track.tier and (tiers := (track.tier(old), track.tier(new)))[0] != tiers[1]:
        note = "Their highest tiers differ: {} and {}.".format(*tiers)
        return replace(outline, why=["tiers", *outline.why], note=note)
    flipped = {how: ids for how, ids in flips(old, new, track.item).items() if ids}
    (metric,) = (it for it in track.metrics(head.settings, head.cases) if it.name == track.primary)
    change = Measured(track, old, base.settings).change(Measured(track, new, head.settings), metric)
    result = replace(outline, change=change, cases={"fixed": [], "broken": []} | flipped | fates)
    if "judge" in why:
        return replace(result, change=Change(change.delta), note="The judges differ.")
    if change.delta is None:
        return replace(result, note=f"On one side {track.primary} is unknown or undefined.")
    same = abs(change.delta) < 1e-12 and not flipped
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
