"""Lining up two results: what changed between them, and which grades can be compared."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic

import polars as pl

from secgauge.compare.flips import flips
from secgauge.compare.verdict import Metrics
from secgauge.core.provenance import JudgeIdentity, Signature
from secgauge.tracks.track import S, Track


@dataclass(frozen=True)
class Side(Generic[S]):
    """One system's result on one dataset."""

    metrics: Metrics
    cases: pl.DataFrame
    predictions: pl.DataFrame
    grades: pl.DataFrame
    settings: S
    read_verdicts: Callable[[], pl.DataFrame | None] = lambda: None
    """Gives the judge's table, which is needed only to grade the side again."""

    def judge(self, track: Track[S]) -> JudgeIdentity:
        needed = bool(track.judging and track.judging.needed(self.predictions))
        return Signature.read(self.metrics["signature"]).judge_identity(needed)


def causes(base: Signature, head: Signature, same_judge: bool) -> list[str]:
    """Name the parts of the signature that changed."""
    old, new = _parts(base), _parts(head)
    alike = {"judge"} if same_judge else {"reviews"}
    changed = [part for part in old | new if old.get(part) != new.get(part) and part not in alike]
    system = "model" if base.prompt or head.prompt else "tool version"
    names = {"data": "dataset", "system": system, "reviews": "labels"}
    return [names.get(part, part) for part in changed]


def _parts(signature: Signature) -> dict[str, str]:
    parts = {name: part for name, part in vars(signature).items() if part}
    if signature.labels_file:
        parts["reviews"] = signature.labels_file + parts.get("reviews", "")
    return parts


def changed_cases(
    track: Track[S], base: Side[S], head: Side[S], labels_differ: bool
) -> dict[str, list[str]]:
    """The ids of the cases that were `added`, `removed`, `edited` or `relabelled`."""
    changed = _changed_in_dataset(track, base, head)
    known = {case for cases in changed.values() for case in cases}
    if labels_differ and (rejudged := _flipped_with_same_answer(track, base, head) - known):
        changed["relabelled"] = sorted({*changed.get("relabelled", ()), *rejudged})
    return changed


def shared_grades(
    base: Side[S], head: Side[S], changed: Mapping[str, list[str]]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both sides' grades, without those of the changed cases."""
    ids = {case for cases in changed.values() for case in cases}
    if not ids:
        return base.grades, head.grades
    # A grade of no case, such as an audit's false positive, goes if any case of its cluster does.
    clusters = pl.concat(side.cases.filter(_among(ids))["cluster"] for side in (base, head))
    keep = ~_among(ids).fill_null(_among(clusters, "cluster"))
    return base.grades.filter(keep), head.grades.filter(keep)


def _among(ids: Iterable[str], column: str = "case_id") -> pl.Expr:
    return pl.col(column).is_in(pl.lit(list(ids), pl.List(pl.String)))


def _changed_in_dataset(track: Track[S], base: Side[S], head: Side[S]) -> dict[str, list[str]]:
    if base.cases.equals(head.cases) and not track.given:
        return {}
    key, sides = track.inputs[0], []
    for side in (base, head):
        given = side.predictions.select(key, *track.given).unique(key)
        cases = side.cases.join(given, key, "left") if track.given else side.cases
        inputs, truth = (
            pl.struct(*dict.fromkeys(columns)).struct.json_encode()
            for columns in (track.inputs, ["cluster", *track.truth])
        )
        sides.append(cases.select("case_id", "cluster", *track.given, inputs=inputs, truth=truth))

    def differ(*columns: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(it) != pl.col(f"{it}_right") for it in columns)

    how = pl.coalesce(
        pl.when(pl.col("inputs").is_null()).then(pl.lit("added")),
        pl.when(pl.col("inputs_right").is_null()).then(pl.lit("removed")),
        pl.when(differ("inputs", *track.given)).then(pl.lit("edited")),
        pl.when(differ("truth")).then(pl.lit("relabelled")),
    )
    both = sides[0].join(sides[1], "case_id", "full", coalesce=True)
    both = both.select("case_id", pl.coalesce("cluster", "cluster_right"), how=how)
    if track.entangled:
        in_cluster = pl.when(pl.col("how").is_not_null().any().over("cluster"))
        both = both.with_columns(pl.col("how").fill_null(in_cluster.then(pl.lit("relabelled"))))
    return dict(both.drop_nulls("how").group_by("how").agg(pl.col("case_id").sort()).iter_rows())


def _flipped_with_same_answer(track: Track[S], base: Side[S], head: Side[S]) -> set[str]:
    key = track.inputs[0]
    old, new = (
        side.predictions.group_by(key).agg(answer=pl.struct(pl.all()).struct.json_encode())
        for side in (base, head)
    )
    same_answer = head.cases.join(old.join(new, [key, "answer"]), key, "semi")["case_id"]
    found = flips(base.grades, head.grades, track.item)
    return {*found["fixed"], *found["broken"]} & set(same_answer)
