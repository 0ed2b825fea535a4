"""Comparing two results in pairs, the same way for every track.

Each function fills in `blank`, a `Comparison` that only names the two. One that could be tested
stays `unclear` until `decided` has seen all the tests that feed the same decision.
"""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from secgauge import tracks
from secgauge.compare.aligning import Aligned, Side, Sides, align, among, causes, named, regraded
from secgauge.compare.detections import Flip, detection_flips
from secgauge.compare.flips import flips
from secgauge.compare.guards import Criteria, kind_guards, metric_guards
from secgauge.compare.verdict import Comparison, Metrics, Verdict
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Signature
from secgauge.core.status import Status
from secgauge.stats.measures import Count
from secgauge.stats.paired import Change
from secgauge.tracks.measuring import Measured
from secgauge.tracks.track import S, Track

_NO_CHANGE = 1e-12


def blank_comparison(
    track: Track[S], dataset: str, system: str, private: bool, base: Metrics, head: Metrics
) -> Comparison:
    return Comparison(
        track.name,
        dataset,
        system,
        track.scoring.primary,
        track.scoring.lower_is_better,
        private,
        base,
        head,
    )


def compare(
    track: Track[S],
    blank: Comparison,
    base: Side[S],
    head: Side[S],
    criteria: Criteria,
    rerun: Side[S] | None = None,
) -> Comparison:
    """Compare the grades under the settings that each side was scored with.

    `rerun` is the base's tool on the head's cases, if it could be run.
    """
    signatures = [Signature.read(side.metrics["signature"]) for side in (base, head)]
    same_judge = (rerun or base).judge(track).same_as(head.judge(track))
    why = [it for it in causes(signatures[0], signatures[1], same_judge) if it != "dataset"]
    aligned = align(track, base, head, rerun, "labels" in why)
    if aligned.changed.keys() - {"relabelled"}:
        why.append("dataset")
    if "relabelled" in aligned.changed and "labels" not in why:
        why.append("labels")
    if "repeat" in head.grades and base.grades["repeat"].max() != head.grades["repeat"].max():
        why.append("repeats")
    primary, guards = criteria.chosen(track, head.settings, head.cases)
    old, new = (grades.filter(~named(criteria.accepted)) for grades in (aligned.old, aligned.new))
    result = replace(
        blank,
        metric=primary.name,
        lower_is_better=primary.better == "lower",
        why=why,
        cases=aligned.changed,
        grades=(old, new),
        flips=[
            it
            for it in _flips_of_changed_cases(track, base, head, aligned)
            if it.case not in criteria.accepted
        ],
        set_aside=sorted(aligned.set_aside),
        unanswered=_unanswered(head.grades),
    )
    if aligned.new.is_empty():
        return replace(result, note="No case is the same on both sides.")
    if new.is_empty():
        return replace(result, verdict=Verdict.SAME, change=Change(0.0, (0.0, 0.0)))
    if track.scoring.tier and track.scoring.tier(old) != track.scoring.tier(new):
        note = (
            f"Their highest tiers differ: {track.scoring.tier(old)} and {track.scoring.tier(new)}."
        )
        return replace(result, why=["tiers", *why], note=note)
    flipped = {how: ids for how, ids in flips(old, new, track.scoring.item).items() if ids}
    before, after = (
        Measured(track, old, (rerun or base).settings),
        Measured(track, new, head.settings),
    )
    change = before.change(after, primary)
    result = replace(
        result, change=change, cases={"fixed": [], "broken": []} | flipped | aligned.changed
    )
    if aligned.changed or criteria.accepted:
        result = replace(result, compared=(before.value(primary), after.value(primary)))
    if not primary.headline:
        # The committed metrics leave it out.
        result = replace(
            result,
            base={primary.name: before.value(primary), **result.base},
            head={primary.name: after.value(primary), **result.head},
        )
    if not same_judge:
        return replace(result, change=Change(change.delta), note="The judges differ.")
    result = replace(result, flips=[*detection_flips(track, old, new, head.cases), *result.flips])
    if change.delta is None:
        return replace(result, note=f"On one side {primary.name} is unknown or undefined.")
    if "repeats" in why:
        # A count grows with the number of repeats.
        guards = [metric for metric in guards if not isinstance(metric.measure, Count)]
    tests = [*metric_guards(before, after, guards, change), *kind_guards(result.flips, criteria)]
    moved = any(abs(it.delta or 0) >= _NO_CHANGE for it in (change, *(g.change for g in tests)))
    same = not (moved or flipped or result.flips or result.set_aside)
    return replace(result, guards=tests, verdict=Verdict.SAME if same else Verdict.UNCLEAR)


def _flips_of_changed_cases(
    track: Track[S], base: Side[S], head: Side[S], aligned: Aligned
) -> list[Flip]:
    """What the base got right on its own cases, and is gone now that those cases have changed."""
    edited = aligned.changed.get("edited", [])
    ids = {*edited, *aligned.changed.get("removed", ()), *aligned.changed.get("relabelled", ())}
    ids -= aligned.rejudged
    if not ids:
        return []
    clusters = base.cases.filter(among(ids & aligned.set_aside))["cluster"]
    own, now = (
        side.grades.filter(among(ids).fill_null(among(clusters, "cluster")))
        for side in (base, head)
    )

    def flips_to(grades: pl.DataFrame) -> list[Flip]:
        return detection_flips(track, own, grades, base.cases, edited)

    # Where the base's tool was graded on the new case, only the truths that went are left to
    # count. One that an edit made harder, and that the head still finds, is not lost.
    to_head = flips_to(now)
    lost_by_head = {flip.subject for flip in to_head if flip.how == "lost"}
    found = [flip for flip in to_head if flip.case in aligned.set_aside or flip.case not in ids]
    found += [
        flip
        for flip in flips_to(aligned.old.filter(among(ids)))
        if flip.how == "lost"
        and flip.case not in aligned.set_aside
        and (flip.case not in edited or flip.subject in lost_by_head)
    ]
    # Nothing is gained by removing a case or a whole contest.
    remaining = {*head.cases["case_id"], *head.cases["cluster"]}
    return [
        replace(flip, case_changed=True)
        for flip in found
        if flip.how == "lost" or flip.case in remaining
    ]


def compare_across_floors(
    track: Track[S],
    blank: Comparison,
    base: Side[S],
    head: Side[S],
    criteria: Criteria,
    rerun: Side[S] | None = None,
    *,
    base_scoring: bool = False,
) -> Comparison:
    """Like `compare`, but if the rules of scoring changed, hold both sides to the same ones.

    Those are the head's, or the base's if `base_scoring` is set.
    """
    blank = replace(blank, same_answers=(rerun or base).predictions.equals(head.predictions))
    as_stored = compare(track, blank, base, head, criteria, rerun)
    if "floors" not in as_stored.why:
        return as_stored
    delta = as_stored.change.delta
    # What flipped under other rules says nothing about the tool.
    undecided = replace(
        as_stored, guards=(), flips=[it for it in as_stored.flips if it.case_changed]
    )
    if (
        blank.same_answers
        and delta is not None
        and abs(delta) < _NO_CHANGE
        and not (undecided.flips or undecided.set_aside)
    ):
        return replace(undecided, verdict=Verdict.SAME)
    settings = base.settings if base_scoring else head.settings

    def again(side: Side[S]) -> Side[S]:
        return replace(side, grades=regraded(track, side, side.cases, settings), settings=settings)

    # Grading again is trusted only if it gives the head the grades that it already has.
    with suppress(BadInput):
        if not blank.same_answers and regraded(track, head, head.cases, head.settings)[
            "loss"
        ].equals(head.grades["loss"]):
            note = "For the change, the base was scored again under the head's floors."
            blank = replace(blank, note=None if base_scoring else note)
            return compare(track, blank, again(base), again(head), criteria, rerun and again(rerun))
    note = "The rules of scoring differ."
    return replace(undecided, verdict=Verdict.INCOMPARABLE, change=Change(delta), note=note)


def compare_sides(sides: Sides, criteria: Criteria, *, base_scoring: bool = False) -> Comparison:
    """Compare a result with its base, whichever of them exist and can be read."""
    track, base, head = tracks.load(sides.track), sides.base, sides.head
    before, after = base.metrics if base else sides.base_metrics or {}, head.metrics if head else {}
    blank = blank_comparison(track, sides.dataset, sides.system, sides.private, before, after)
    if head is None:
        return replace(blank, note="It was removed.")
    if base:
        rerun = sides.base_on_head_cases
        return compare_across_floors(
            track, blank, base, head, criteria, rerun, base_scoring=base_scoring
        )
    if before:
        committed = {key: after.get(key) for key in before}
        return compare_metrics(replace(blank, head=committed), sides.note)
    return replace(blank, note=sides.note or "It is new.", unanswered=_unanswered(head.grades))


def _unanswered(grades: pl.DataFrame) -> dict[str, list[str]]:
    faults = grades.filter(pl.col("status") != Status.OK.value).drop_nulls("case_id")
    by_status = faults.group_by("status").agg(pl.col("case_id").unique().sort())
    return dict(by_status.sort("status").iter_rows())


def compare_metrics(blank: Comparison, note: str | None = None) -> Comparison:
    """Compare without the grades. Only equal metrics give a verdict; otherwise `note` says why."""
    before, after = blank.base.get(blank.metric), blank.head.get(blank.metric)
    if blank.base == blank.head and after is not None:
        return replace(blank, verdict=Verdict.SAME, change=Change(0.0))
    old, new = Signature.read(blank.base["signature"]), Signature.read(blank.head["signature"])
    # Without the predictions, only its cost shows that a judge was needed.
    needed = all(side.get("judge_cost_usd") != 0 for side in (blank.base, blank.head))
    why = causes(old, new, old.judge_identity(needed).same_as(new.judge_identity(needed)))
    change = Change(None if before is None or after is None else after - before)
    return replace(blank, change=change, why=why, note=note, unread=True)
