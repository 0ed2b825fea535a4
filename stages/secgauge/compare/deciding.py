"""Comparing two results in pairs, the same way for every track.

Each function fills in `blank`, a `Comparison` that only names the two. One that could be tested
stays `unclear` until `decided` has seen all the tests that feed the same decision.
"""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from secgauge.compare.aligning import Side, causes, changed_cases, shared_grades
from secgauge.compare.flips import flips
from secgauge.compare.verdict import Comparison, Metrics, Verdict
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Signature
from secgauge.stats.paired import Change
from secgauge.tracks.measuring import Measured
from secgauge.tracks.track import Evidence, S, Track

_NO_CHANGE = 1e-12


def blank_comparison(
    track: Track[S], dataset: str, system: str, private: bool, base: Metrics, head: Metrics
) -> Comparison:
    return Comparison(
        track.name, dataset, system, track.primary, track.lower_is_better, private, base, head
    )


def compare(track: Track[S], blank: Comparison, base: Side[S], head: Side[S]) -> Comparison:
    """Compare the grades as they are, on the cases that both sides have alike."""
    signatures = [Signature.read(side.metrics["signature"]) for side in (base, head)]
    same_judge = base.judge(track).same_as(head.judge(track))
    why = [it for it in causes(signatures[0], signatures[1], same_judge) if it != "dataset"]
    changed = changed_cases(track, base, head, "labels" in why)
    old, new = shared_grades(base, head, changed)
    if changed.keys() - {"relabelled"}:
        why.append("dataset")
    if "relabelled" in changed and "labels" not in why:
        why.append("labels")
    if "repeat" in new and base.grades["repeat"].max() != head.grades["repeat"].max():
        why.append("repeats")
    result = replace(blank, why=why, cases=changed, grades=(old, new))
    if new.is_empty():
        return replace(result, note="No case is the same on both sides.")
    if track.tier and track.tier(old) != track.tier(new):
        note = f"Their highest tiers differ: {track.tier(old)} and {track.tier(new)}."
        return replace(result, why=["tiers", *why], note=note)
    flipped = {how: ids for how, ids in flips(old, new, track.item).items() if ids}
    (metric,) = (it for it in track.metrics(head.settings, head.cases) if it.name == track.primary)
    change = Measured(track, old, base.settings).change(Measured(track, new, head.settings), metric)
    result = replace(result, change=change, cases={"fixed": [], "broken": []} | flipped | changed)
    if not same_judge:
        return replace(result, change=Change(change.delta), note="The judges differ.")
    if change.delta is None:
        return replace(result, note=f"On one side {track.primary} is unknown or undefined.")
    same = abs(change.delta) < _NO_CHANGE and not flipped
    return replace(result, verdict=Verdict.SAME if same else Verdict.UNCLEAR)


def compare_across_floors(
    track: Track[S], blank: Comparison, base: Side[S], head: Side[S]
) -> Comparison:
    """Like `compare`, but if the rules of scoring changed, hold both sides to the head's."""
    same_answers = base.predictions.equals(head.predictions)
    as_stored = compare(track, replace(blank, same_answers=same_answers), base, head)
    if "floors" not in as_stored.why:
        return as_stored
    delta = as_stored.change.delta
    if same_answers and delta is not None and abs(delta) < _NO_CHANGE:
        return replace(as_stored, verdict=Verdict.SAME)

    def regraded(side: Side[S]) -> pl.DataFrame:
        evidence = Evidence(side.cases, side.predictions, side.read_verdicts())
        return track.grade(evidence, head.settings).sort(track.grades.key)

    # Grading again is trusted only if it gives the head the grades that it already has.
    undecided = replace(as_stored, verdict=Verdict.INCOMPARABLE)
    with suppress(BadInput):
        if not same_answers and regraded(head)["loss"].equals(head.grades["loss"]):
            again = replace(base, grades=regraded(base), settings=head.settings)
            note = "For the change, the base was scored again under the head's floors."
            return compare(track, replace(undecided, note=note), again, head)
    return replace(undecided, change=Change(delta), note="The rules of scoring differ.")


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
