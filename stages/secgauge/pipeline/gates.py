"""Holding the workspace's results to the gates in params.yaml."""

from collections.abc import Iterator, Mapping
from functools import cache

import polars as pl

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.git import git
from secgauge.core.status import Status
from secgauge.pipeline.diffing import compared
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored
from secgauge.report.comparison import Comparison, Finding, decided
from secgauge.report.flips import flips
from secgauge.report.markdown import show, some
from secgauge.stats.intervals import MIN_CLUSTERS
from secgauge.tracks.settings import Gate, TrackSettings


def _branch_point() -> str:
    for branch in ("origin/HEAD", "origin/main", "origin/master", "main", "master"):
        if found := git("merge-base", "HEAD", branch):
            return found.decode().strip()
    raise BadInput("a gate needs a base, and no main branch was found; give it with --base")


def hold_gates(params: Mapping[str, TrackSettings], base: str | None) -> Iterator[tuple[bool, str]]:
    """Whether it is a failure, and a sentence, for each gate that is missed or cannot apply."""
    head, before = Revision().results(), cache(lambda: Revision(base or _branch_point()).results())
    relative: list[tuple[str, Gate, Stored]] = []
    for where, gate, stored in _gated(params, head):
        marks = {"incomplete", "partial"}.intersection((stored.metrics["marks"] or "").split(","))
        if marks:
            yield True, f"{stored.name} is {min(marks)}, so it cannot be held to a gate."
            continue
        if gate.metric and (problem := _out_of_bounds(gate, stored, where)):
            yield True, f"{stored.name} {problem}."
        if gate.no_regression and stored.metrics["clusters"] < MIN_CLUSTERS:
            raise BadInput(
                f"{where}: no_regression needs {MIN_CLUSTERS} clusters, and {stored.dataset} has "
                f"{stored.metrics['clusters']}; use `no_new`"
            )
        if gate.no_regression or gate.no_new:
            relative.append((where, gate, stored))
    names = sorted({stored.name for _, _, stored in relative})
    found = decided([compared(before().get(name), head[name]) for name in names])
    for where, gate, stored in relative:
        yield from _against_base(gate, found[names.index(stored.name)], _rule(gate, stored, where))


def _against_base(
    gate: Gate, found: Comparison, rule: pl.Expr | None
) -> Iterator[tuple[bool, str]]:
    if found.verdict is Finding.INCOMPARABLE:
        harmless = found.same_answers or not found.base
        remedy = "" if harmless or found.unread else " Change the system and its measure apart."
        yield not harmless, f"{found.name} was not held to its base. {found.note}{remedy}"
        return
    if gate.no_regression and found.verdict is Finding.WORSE:
        yield True, _regression(found)
    if gate.no_regression and found.verdict is Finding.UNCLEAR and not found.change.interval:
        yield True, f"{found.name} cannot be tested for a regression. {found.note}"
    if rule is not None and found.grades and not found.same_answers:
        newly = flips(*found.grades, tracks.load(found.track).item, rule.fill_null(False))
        if cases := newly["broken"] + newly["noisier"]:
            what = " and ".join(f"{key} {show(value)}" for key, value in gate.no_new.items())
            yield True, f"{found.name} newly has {what} in {some(cases, found.private)}."


def _gated(
    params: Mapping[str, TrackSettings], head: Mapping[str, Stored]
) -> Iterator[tuple[str, Gate, Stored]]:
    for track, settings in params.items():
        for number, gate in enumerate(settings.gates):
            where = f"{PARAMS}: {track}.gates.{number}"
            scored = [
                each
                for each in head.values()
                if (each.track, each.system) == (track, gate.system)
                and gate.dataset in (None, each.dataset)
            ]
            if not scored:
                raise BadInput(f"{where}: {gate.system} is not scored there; correct its `dataset`")
            yield from ((where, gate, each) for each in scored)


def _out_of_bounds(gate: Gate, stored: Stored, where: str) -> str | None:
    overall = stored.table("breakdown").frame.filter(slice="all").select("metric", "value")
    # The committed metrics leave out the faults that did not occur.
    no_faults = {status.value: 0 for status in Status if status is not Status.OK}
    values = no_faults | dict(overall.iter_rows()) | dict(stored.metrics)
    if gate.metric not in values:
        raise BadInput(f"{where}: no metric {gate.metric!r}; {suggest(str(gate.metric), values)}")
    value = values[gate.metric]
    if not isinstance(value, int | float):
        return f"has no {gate.metric} to hold to its gate"
    if gate.at_least is not None and value < gate.at_least:
        return f"has {gate.metric} {value:g}, under its floor of {gate.at_least:g}"
    if gate.at_most is not None and value > gate.at_most:
        return f"has {gate.metric} {value:g}, over its limit of {gate.at_most:g}"
    return None


def _regression(each: Comparison) -> str:
    return (
        f"{each.name} is worse than its base: {each.metric} changed by {show(each.change.delta)} "
        f"(p = {show(each.p_adjusted)}). Broken: {some(each.cases['broken'], each.private)}."
    )


def _rule(gate: Gate, stored: Stored, where: str) -> pl.Expr | None:
    if not gate.no_new:
        return None
    types, tests = tracks.load(stored.track).grades.frame([]).schema, []
    for column, wanted in gate.no_new.items():
        if column not in types:
            raise BadInput(f"{where}: no_new: no column {column!r}; {suggest(column, types)}")
        words = [str(each).lower() for each in (wanted if isinstance(wanted, list) else [wanted])]
        listed = types[column] == pl.List
        test = (pl.element() if listed else pl.col(column)).cast(pl.String).str.to_lowercase()
        test = test.is_in(words)
        tests.append(pl.col(column).list.eval(test).list.any() if listed else test)
        _check_words(column, words, stored, where)
    return pl.all_horizontal(tests)


def _check_words(column: str, words: list[str], stored: Stored, where: str) -> None:
    """A misspelt value would make a gate that cannot fail."""
    track, values = tracks.load(stored.track), stored.table("grades").frame[column]
    values = values.explode() if values.dtype == pl.List else values
    seen = set(values.drop_nulls().cast(pl.String).str.to_lowercase())
    if values.dtype.is_integer():
        seen |= set(filter(str.isdecimal, words))
    known = (
        {"true", "false"}
        if values.dtype == pl.Boolean
        else {*seen, *{"status": list(Status), **track.vocabulary}.get(column, ())}
    )
    for word in sorted(set(words) - known):
        remedy = "correct it" if stored.private else suggest(word, known)
        raise BadInput(f"{where}: no_new: no grade can have {column} {word!r}; {remedy}")
