"""Lining up two results: what changed between them, and which grades can be compared."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic

import polars as pl

from secgauge.compare.flips import flips
from secgauge.compare.verdict import Metrics
from secgauge.core.errors import BadInput
from secgauge.core.provenance import JudgeIdentity, Signature
from secgauge.tracks.track import Evidence, S, Track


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


@dataclass(frozen=True)
class Sides:
    """One system's results on one dataset, before and after a change."""

    track: str
    dataset: str
    system: str
    private: bool
    """Whether the dataset is private on either side."""
    head: Side[Any] | None
    """None if the head no longer scores this system on this dataset."""
    base: Side[Any] | None
    """The base's tool on the base's own cases. None if it is new, or the base gave no result."""
    base_on_head_cases: Side[Any] | None = None
    """The base's tool on the head's cases, where they differ and running it was free."""
    note: str | None = None
    """A sentence on why there is no `base`, such as a crash, for the comment."""
    base_metrics: Metrics | None = None
    """The base's committed metrics, if it has a result whose grades cannot be read."""

    @property
    def name(self) -> str:
        return f"{self.track}/{self.dataset}/{self.system}"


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


def regraded(track: Track[S], side: Side[S], cases: pl.DataFrame, settings: S) -> pl.DataFrame:
    """Grade a side's answers again, against other labels or under other settings."""
    predictions = side.predictions.join(cases, track.data.inputs[0], "semi", maintain_order="left")
    evidence = Evidence(cases, predictions, side.read_verdicts())
    return track.scoring.grade(evidence, settings).sort(track.scoring.grades.key)


@dataclass(frozen=True)
class Aligned:
    """Two sides' grades on the cases that can be compared."""

    old: pl.DataFrame
    new: pl.DataFrame
    changed: dict[str, list[str]]
    """The ids of the cases that were `added`, `removed`, `edited` or `relabelled`."""
    set_aside: set[str]
    rejudged: set[str]
    """The cases that a file of verdicts alone flipped. They are not compared either."""


def align(
    track: Track[S], base: Side[S], head: Side[S], rerun: Side[S] | None, labels_differ: bool
) -> Aligned:
    """Line up the grades. `rerun` is the base's tool on the head's cases, if it could be run."""
    changed = _changed_in_dataset(track, base, head)
    differing = _changed_in_dataset(track, rerun, head) if rerun else changed
    before = rerun or base
    old, aside = before.grades, {case for ids in differing.values() for case in ids}
    if "relabelled" in differing and not track.judging:
        # The base's answers still fit these cases, so they are graded against the new labels.
        unanswered = aside - set(differing["relabelled"])
        with suppress(BadInput):
            old = regraded(track, before, head.cases.filter(~among(unanswered)), before.settings)
            aside = unanswered
    if "relabelled" in changed and not track.judging:
        # A new kind widens every case's scope, which relabels only those whose grades it changes.
        ids = changed.pop("relabelled")
        if relabelled := _graded_otherwise(
            base.grades.filter(among(ids)), old.filter(among(ids))
        ) | (aside & set(ids)):
            changed["relabelled"] = sorted(relabelled)
    rejudged = _flipped_with_same_answer(track, before, head) - aside if labels_differ else set()
    if rejudged:
        changed["relabelled"] = sorted({*changed.get("relabelled", ()), *rejudged})
    new = head.grades
    if left_out := aside | rejudged:
        # A grade of no case, such as an audit's false positive, goes if a case of its cluster does.
        clusters = pl.concat(it.cases.filter(among(left_out))["cluster"] for it in (before, head))
        keep = ~among(left_out).fill_null(among(clusters, "cluster"))
        old, new = old.filter(keep), new.filter(keep)
    return Aligned(old, new, changed, aside | set(changed.get("removed", ())), rejudged)


def among(ids: Iterable[str], column: str = "case_id") -> pl.Expr:
    return pl.col(column).is_in(pl.lit(list(ids), pl.List(pl.String)))


def named(ids: Collection[str]) -> pl.Expr:
    """True of these cases' grades. A grade of no case goes by the name of its cluster."""
    return among(ids).fill_null(among(ids, "cluster"))


def _graded_otherwise(old: pl.DataFrame, new: pl.DataFrame) -> set[str]:
    columns = [name for name in new.columns if name in old]
    before, after = (
        set(grades.select("case_id", row=pl.struct(columns).struct.json_encode()).iter_rows())
        for grades in (old, new)
    )
    return {case for case, _ in before ^ after}


def _changed_in_dataset(track: Track[S], base: Side[S], head: Side[S]) -> dict[str, list[str]]:
    if base.cases.equals(head.cases) and not track.scoring.chosen_at_run_time:
        return {}
    key, sides = track.data.inputs[0], []
    for side in (base, head):
        given = side.predictions.select(key, *track.scoring.chosen_at_run_time).unique(key)
        cases = (
            side.cases.join(given, key, "left") if track.scoring.chosen_at_run_time else side.cases
        )
        inputs, truth = (
            pl.struct(*dict.fromkeys(columns)).struct.json_encode()
            for columns in (track.data.content, ["cluster", *track.data.truth])
        )
        sides.append(
            cases.select(
                "case_id", "cluster", *track.scoring.chosen_at_run_time, inputs=inputs, truth=truth
            )
        )

    def differ(*columns: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(it) != pl.col(f"{it}_right") for it in columns)

    how = pl.coalesce(
        pl.when(pl.col("inputs").is_null()).then(pl.lit("added")),
        pl.when(pl.col("inputs_right").is_null()).then(pl.lit("removed")),
        pl.when(differ("inputs", *track.scoring.chosen_at_run_time)).then(pl.lit("edited")),
        pl.when(differ("truth")).then(pl.lit("relabelled")),
    )
    both = sides[0].join(sides[1], "case_id", "full", coalesce=True)
    both = both.select("case_id", pl.coalesce("cluster", "cluster_right"), how=how)
    if track.scoring.graded_by_cluster:
        in_cluster = pl.when(pl.col("how").is_not_null().any().over("cluster"))
        both = both.with_columns(pl.col("how").fill_null(in_cluster.then(pl.lit("relabelled"))))
    return dict(both.drop_nulls("how").group_by("how").agg(pl.col("case_id").sort()).iter_rows())


def _flipped_with_same_answer(track: Track[S], base: Side[S], head: Side[S]) -> set[str]:
    key = track.data.inputs[0]
    old, new = (
        side.predictions.group_by(key).agg(answer=pl.struct(pl.all()).struct.json_encode())
        for side in (base, head)
    )
    same_answer = head.cases.join(old.join(new, [key, "answer"]), key, "semi")["case_id"]
    found = flips(base.grades, head.grades, track.scoring.item)
    return {*found["fixed"], *found["broken"]} & set(same_answer)
