"""Holding one result to one gate. A mistake in the gate itself raises `BadInput`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from secgauge import tracks
from secgauge.compare.aligning import Side, Sides, among
from secgauge.compare.detections import describe, finds_any_truth, total
from secgauge.compare.flips import flips
from secgauge.compare.guards import Criteria
from secgauge.compare.verdict import Comparison, Metrics, Verdict
from secgauge.core.errors import BadInput, suggest
from secgauge.core.markdown import show, some
from secgauge.core.provenance import Mark, read_marks
from secgauge.core.status import CUT_SHORT, UNKNOWN, Status
from secgauge.stats.paired import ALPHA, mcnemar
from secgauge.tracks.measuring import Measured, flatten
from secgauge.tracks.settings import Gate
from secgauge.tracks.track import S, Track

_ACCEPT = "If that is meant, name the cases under `accept` in params.yaml."
_SCORING_CHANGED = (
    " The tool and the way it is scored both changed, so the scores cannot be compared. Change the"
    " judge, the cases or the scoring in a pull request of its own."
)


@dataclass(frozen=True)
class Notice:
    """A gate that was missed or, if not `failed`, one that could not apply."""

    sentence: str
    failed: bool = True


@dataclass(frozen=True)
class Held:
    """One gate on one result."""

    sides: Sides
    gate: Gate
    where: str
    """The gate's place in params.yaml, for messages."""
    criteria: Criteria
    deterministic: bool
    from_base: bool
    default: bool = False
    """Whether nobody wrote it, since the base has no gate for this system."""


def hold(held: Held, found: Comparison, base_scoring: bool) -> list[Notice]:
    """What the gate has to say. `base_scoring` says that `found` is under the base's scoring."""
    head, name = held.sides.head, held.sides.name
    if head is None:
        remedy = (
            "If you removed or renamed the system or the dataset on purpose, add the old names "
            "under `accept` in params.yaml with `removed: true`."
        )
        return [Notice(f"{name} is gated on the base, and is no longer scored. {remedy}")]
    if not held.default and Mark.INCOMPLETE in read_marks(head.metrics["marks"]):
        return [Notice(f"{name} is incomplete, so it cannot be held to a gate.")]
    notices: list[Notice] = []
    try:
        if held.gate.metric:
            notices += _missed_absolute(held, head, found, base_scoring)
        if held.gate.needs_base:
            notices += _missed_against_base(held, head, found)
    except BadInput as error:
        if not held.from_base:
            raise
        # A gate that was already wrong on the base must not block the change that corrects it.
        return [Notice(f"{name} cannot be held to a gate. {error}", _fits_base(held))]
    if base_scoring:
        prefix = "Under the base's rules of scoring: "
        return [replace(it, sentence=prefix + it.sentence) for it in notices if it.failed]
    return notices


def _fits_base(held: Held) -> bool:
    base, track = held.sides.base, tracks.load(held.sides.track)
    try:
        if base and held.gate.metric:
            list(missed_bounds(held.gate, "", "", base.metrics))
        if base and held.gate.no_new:
            forbidden_grades(track, held.gate, "", base.grades, private=True)
    except BadInput:
        return False
    return base is not None


def _missed_absolute(
    held: Held, head: Side[S], found: Comparison, base_scoring: bool
) -> Iterator[Notice]:
    """A bound that the base set is not met by dropping cases or by looser scoring."""
    gate, base, name = held.gate, held.sides.base, found.name
    if base_scoring:
        if not held.from_base or found.same_answers:
            values = found.base if held.from_base else head.metrics
        elif base and found.grades and found.verdict is not Verdict.INCOMPARABLE:
            track = tracks.load(found.track)
            metrics = track.scoring.metrics(base.settings, head.cases)
            values = {
                **head.metrics,
                **flatten(Measured(track, found.grades[1], base.settings).overall(metrics)),
            }
        elif found.tool_changed:
            yield Notice(f"{name} cannot be held to its gate on {gate.metric}.{_SCORING_CHANGED}")
            return
        else:
            values = {**head.metrics, **found.base}
        yield from missed_bounds(gate, held.where, name, values)
        return
    if missed := list(missed_bounds(gate, held.where, name, head.metrics)):
        yield from missed
    elif held.from_base and found.base:
        base_missed = any(missed_bounds(gate, held.where, name, {**head.metrics, **found.base}))
        ways = ("removed", "relabelled", "edited") if base_missed else ("removed",)
        cases = {case for how in ways for case in found.cases.get(how, ())}
        cases |= {flip.case for flip in found.flips if flip.case_changed and flip.is_loss}
        cases -= held.criteria.accepted
        doubt = f"{name} may meet its gate on {gate.metric} only because"
        if base_missed or found.tool_changed:
            if cases:
                listed = some(sorted(cases), found.private)
                yield Notice(f"{doubt} cases were removed or changed: {listed}. {_ACCEPT}")
            elif found.unread and found.head["cases"] < found.base["cases"]:
                yield Notice(f"{doubt} it has fewer cases. {found.note}")


def missed_bounds(gate: Gate, where: str, name: str, metrics: Metrics) -> Iterator[Notice]:
    # The committed metrics leave out the faults that did not occur.
    values = {status.value: 0 for status in Status if status is not Status.OK} | dict(metrics)
    if gate.metric not in values:
        raise BadInput(f"{where}: no metric {gate.metric!r}; {suggest(str(gate.metric), values)}")
    value = values[gate.metric]
    if not isinstance(value, int | float):
        yield Notice(f"{name} has no value for {gate.metric}, but its gate needs one.")
    elif gate.at_least is not None and value < gate.at_least:
        yield Notice(f"{name} has {gate.metric} {value:g}, under its floor of {gate.at_least:g}.")
    elif gate.at_most is not None and value > gate.at_most:
        yield Notice(f"{name} has {gate.metric} {value:g}, over its limit of {gate.at_most:g}.")


def _missed_against_base(held: Held, head: Side[S], found: Comparison) -> Iterator[Notice]:
    gate = held.gate
    if gate.no_new:
        yield from _newly_forbidden(held, head, found)
    yield from _hidden_by_changed_cases(held, found)
    if held.default:
        yield from _newly_incomplete(held, found)
    if found.verdict is Verdict.INCOMPARABLE:
        harmless = found.same_answers or not found.base
        remedy = "" if harmless or found.unread else _SCORING_CHANGED
        yield Notice(f"{found.name} was not held to its base. {found.note}{remedy}", not harmless)
        return
    if gate.no_regression:
        yield from _regressions(held, found)
    if gate.margin is not None and not (found.same_answers or found.unread):
        yield from _beyond_margin(gate.margin, found)


def _hidden_by_changed_cases(held: Held, found: Comparison) -> Iterator[Notice]:
    """Such a loss cannot be tested, so it fails whether or not the tool is deterministic."""
    losses = [
        flip
        for flip in found.flips
        if flip.case_changed and (flip.is_loss if held.gate.no_regression else flip.how == "lost")
    ]
    if losses:
        what = " ".join(describe(losses, found.private)[:10])
        yield Notice(
            f"{found.name} has lost what its base got right, in cases that were removed, "
            f"relabelled or edited. {what} {_ACCEPT}"
        )
    unseen = (
        set(found.cases.get("removed", ())) - held.criteria.accepted - {it.case for it in losses}
    )
    if unseen and found.tool_changed:
        listed = some(sorted(unseen), found.private)
        yield Notice(
            f"{found.name} changed, and was not run on cases that its base had: {listed}. {_ACCEPT}"
        )


def _newly_incomplete(held: Held, found: Comparison) -> Iterator[Notice]:
    before = held.sides.base_on_head_cases or held.sides.base
    assert before
    for status in (*UNKNOWN, *CUT_SHORT):
        already = before.grades.filter(status=status.value)["case_id"]
        if cases := set(found.unanswered.get(status, ())) - {*already, *held.criteria.accepted}:
            listed = some(sorted(cases), found.private)
            yield Notice(f"{found.name} is newly incomplete. Now {status}: {listed}.")


def _regressions(held: Held, found: Comparison) -> Iterator[Notice]:
    if found.verdict in (Verdict.WORSE, Verdict.MIXED):
        causes = [
            f"{it.describe(found.private)} (p = {show(it.p_adjusted)})"
            for it in found.worse_guards[:10]
        ]
        if found.primary_verdict is Verdict.WORSE:
            before, after = map(show, found.values)
            causes.insert(
                0,
                f"{found.metric} changed by {show(found.change.delta)} "
                f"(base {before}, now {after}, p = {show(found.p_adjusted)})",
            )
        cases = [*found.cases["broken"], *found.cases.get("noisier", ())]
        broken = f" Broken: {some(cases, found.private)}." if cases else ""
        yield Notice(
            f"{found.name} is worse than its base: {'; '.join(causes)}, "
            f"which no_regression forbids.{broken}"
        )
    if held.deterministic and held.gate.margin is None:
        if losses := [flip for flip in found.flips if flip.is_loss and not flip.case_changed]:
            what = " ".join(describe(losses, found.private)[:10])
            yield Notice(
                f"{found.name} is deterministic, so each new mistake counts. {what} {_ACCEPT}"
            )
    elif found.verdict is Verdict.UNCLEAR:
        yield from _losses_beyond_testing(held, found)


def _losses_beyond_testing(held: Held, found: Comparison) -> Iterator[Notice]:
    """A broken tool must not pass because too few cases changed for a test to show it."""
    assert found.grades
    compared = [flip for flip in found.flips if not flip.case_changed]
    lost, gained, flagged, cleared = (
        total(flip for flip in compared if flip.how == how)
        for how in ("lost", "found", "flagged", "cleared")
    )
    what = " ".join(describe([flip for flip in compared if flip.is_loss], found.private)[:10])
    worse, better = round(lost + flagged), round(gained + cleared)
    if lost and not finds_any_truth(tracks.load(found.track), found.grades[1]):
        yield Notice(f"{found.name} no longer finds anything that it should. {what} {_ACCEPT}")
    elif found.change.interval:
        return
    elif worse > better and mcnemar(better, worse) <= ALPHA:
        yield Notice(
            f"{found.name} lost far more than it gained, though on too few cases for a verdict. "
            f"{what} {_ACCEPT}"
        )
    else:
        yield Notice(
            f"{found.name} cannot be tested for a regression. {found.note}", not held.default
        )


def _beyond_margin(margin: float, found: Comparison) -> Iterator[Notice]:
    if not (found.tool_changed or found.flips or found.change.delta):
        return
    if found.change.interval is None:
        yield Notice(f"{found.name} has too few clusters to show that it is within its margin.")
        return
    low, high = found.change.interval
    if (worst := high if found.lower_is_better else -low) > margin:
        yield Notice(
            f"{found.name} may have lost up to {show(worst)} of {found.metric}, which is over its "
            f"margin of {margin:g}. More cases would narrow that."
        )


def _newly_forbidden(held: Held, head: Side[S], found: Comparison) -> Iterator[Notice]:
    track, base = tracks.load(found.track), held.sides.base
    grades = pl.concat([it.grades for it in (head, base) if it], how="diagonal_relaxed")
    forbidden = forbidden_grades(track, held.gate, held.where, grades, found.private)
    if not (base and found.grades) or found.same_answers or found.verdict is Verdict.INCOMPARABLE:
        return
    newly = flips(*found.grades, track.scoring.item, forbidden)
    cases = newly["broken"] + newly["noisier"]
    # In a case that was set aside, only the base's answer to its own version can excuse a grade.
    aside = set(found.set_aside) - held.criteria.accepted
    old, new = (side.grades.filter(among(aside)) for side in (base, head))
    cases += flips(old, new, ["case_id"], forbidden)["broken"]
    if found.tool_changed:
        added = new.filter(forbidden, among(found.cases.get("added", ())))
        cases += added["case_id"].unique().sort().to_list()
    if cases:
        what = " and ".join(f"{key} {show(value)}" for key, value in held.gate.no_new.items())
        yield Notice(
            f"{found.name} newly has {what} in {some(cases, found.private)}. no_new allows none."
        )


def forbidden_grades(
    track: Track[S], gate: Gate, where: str, grades: pl.DataFrame, private: bool
) -> pl.Expr:
    """An expression that is true of each grade that has all the values in the gate's `no_new`."""
    types, tests = grades.schema, []
    for column, wanted in gate.no_new.items():
        if column not in types:
            raise BadInput(f"{where}: no_new: no column {column!r}; {suggest(column, types)}")
        words = [str(each).lower() for each in (wanted if isinstance(wanted, list) else [wanted])]
        listed = types[column] == pl.List
        values = grades[column].explode() if listed else grades[column]
        # A misspelt value would make a gate that cannot fail.
        possible = set(values.drop_nulls().cast(pl.String).str.to_lowercase())
        possible |= set({"status": list(Status), **track.scoring.vocabulary}.get(column, ()))
        if values.dtype == pl.Boolean:
            possible = {"true", "false"}
        elif values.dtype.is_integer():
            possible |= set(filter(str.isdecimal, words))
        for word in sorted(set(words) - possible):
            remedy = "correct it" if private else suggest(word, possible)
            raise BadInput(f"{where}: no_new: no grade can have {column} {word!r}; {remedy}")
        test = (pl.element() if listed else pl.col(column)).cast(pl.String).str.to_lowercase()
        test = test.is_in(words)
        tests.append(pl.col(column).list.eval(test).list.any() if listed else test)
    return pl.all_horizontal(tests).fill_null(False)
