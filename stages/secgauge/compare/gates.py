"""Holding one result to one gate. A mistake in the gate itself raises `BadInput`."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from secgauge.compare.flips import flips
from secgauge.compare.verdict import Comparison, Metrics, Verdict
from secgauge.core.errors import BadInput, suggest
from secgauge.core.markdown import show, some
from secgauge.core.status import Status
from secgauge.tracks.settings import Gate
from secgauge.tracks.track import S, Track

_SCORING_CHANGED = (
    " The tool and the way it is scored both changed, so the scores cannot be compared. Change the"
    " judge, the cases or the scoring in a pull request of its own."
)


@dataclass(frozen=True)
class Notice:
    """A gate that was missed or, if not `failed`, one that could not apply."""

    sentence: str
    failed: bool = True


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


def missed_against_base(
    track: Track[S], gate: Gate, found: Comparison, forbidden: pl.Expr | None
) -> Iterator[Notice]:
    """`forbidden` is the gate's `no_new`, from `forbidden_grades`."""
    if found.verdict is Verdict.INCOMPARABLE:
        harmless = found.same_answers or not found.base
        remedy = "" if harmless or found.unread else _SCORING_CHANGED
        yield Notice(f"{found.name} was not held to its base. {found.note}{remedy}", not harmless)
        return
    if gate.no_regression and found.verdict is Verdict.WORSE:
        before, after = (show(side.get(found.metric)) for side in (found.base, found.head))
        yield Notice(
            f"{found.name} is worse than its base: {found.metric} changed by "
            f"{show(found.change.delta)} (base {before}, now {after}, p = {show(found.p_adjusted)})"
            f", which no_regression forbids. Broken: {some(found.cases['broken'], found.private)}."
        )
    if gate.no_regression and found.verdict is Verdict.UNCLEAR and not found.change.interval:
        yield Notice(f"{found.name} cannot be tested for a regression. {found.note}")
    if forbidden is not None and found.grades and not found.same_answers:
        newly = flips(*found.grades, track.item, forbidden)
        if cases := newly["broken"] + newly["noisier"]:
            what = " and ".join(f"{key} {show(value)}" for key, value in gate.no_new.items())
            named = some(cases, found.private)
            yield Notice(f"{found.name} newly has {what} in {named}. no_new allows none.")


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
        possible |= set({"status": list(Status), **track.vocabulary}.get(column, ()))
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
