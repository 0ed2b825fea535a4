"""What `secgauge diff` compares: two revisions, two run folders, or two systems."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.validation import validate
from secgauge.pipeline.comparing import Side, causes, compare, outline
from secgauge.pipeline.freshness import refuse_stale
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored, commit_of, fitting, run_folder
from secgauge.report.comparison import Comparison, Finding, decided
from secgauge.stats.paired import Change
from secgauge.tracks.track import Evidence, Track

_NEEDED = ("grades", "cases", "predictions", "board")


@dataclass(frozen=True)
class Diff:
    base: str
    head: str
    comparisons: list[Comparison]
    revisions: tuple[Revision, Revision] | None = None


def diff(base: str, head: str | None) -> Diff:
    """A name is a run's folder before it is a revision, and a revision before it is a system."""
    folders = [run_folder(Path(name)) for name in (base, head) if name]
    if head and all(folders):
        if len({each.track for each in folders if each}) > 1:
            raise BadInput(f"{base} and {head} are of different tracks; name two runs of one")
        return Diff(base, head, decided([compared(*folders)]))
    if any(folders):
        raise BadInput(
            "a run's folder is compared with another; name two that `secgauge run` wrote"
        )
    if not PARAMS.exists():
        raise BadInput(f"there is no {PARAMS} here; name two folders that `secgauge run` wrote")
    if head and not (commit_of(base) or commit_of(head)):
        return Diff(base, head, decided(list(_two_systems(base, head))))
    old, new = Revision(base), Revision(head)
    if head is None:
        refuse_stale()
    elif not new.params_are_locked():
        raise BadInput(f"{head} has a {PARAMS} that was not run; run `dvc repro` there, and commit")
    before, after = old.results(), new.results()
    pairs = [compared(before.get(name), after.get(name)) for name in sorted(before | after)]
    return Diff(old.name, new.name, decided(pairs), (old, new))


def _two_systems(base: str, head: str) -> Iterator[Comparison]:
    known = Revision().results()
    pairs = [
        (old, new)
        for old in fitting(base, known)
        for new in fitting(head, known)
        if (old.track, old.dataset) == (new.track, new.dataset)
    ]
    if not pairs:
        raise BadInput(
            f"{base!r} and {head!r} are neither git revisions, nor runs' folders, nor systems that "
            f"share a dataset; the systems are: {', '.join(known)}"
        )
    refuse_stale()
    for old, new in pairs:
        found = compared(old, new)
        why = [cause for cause in found.why if cause in ("judge", "labels")]
        yield replace(found, why=["system"] * (old.name != new.name) + why)


def side(stored: Stored) -> Side:
    given = stored.board()["settings"] | {"datasets": {}, "systems": {}}
    settings = validate(tracks.settings_model(stored.track), given, str(stored.paths["board"]))
    cases, predictions, grades = (
        stored.table(it).frame for it in ("cases", "predictions", "grades")
    )
    return Side(cases, predictions, grades, settings)


def compared(base: Stored | None, head: Stored | None) -> Comparison:
    it = head or base
    assert it
    track, private = tracks.load(it.track), any(each and each.private for each in (base, head))
    metrics = (each.metrics if each else {} for each in (base, head))
    result = outline(track, it.dataset, it.system, private, *metrics)
    if base is None or head is None:
        return replace(result, note="It is new." if head else "It was removed.")
    unread = [each for each in (base, head) if not all(map(each.content, _NEEDED))]
    if unread:
        return _by_metrics(result, "base" if unread[0] is base else "head")
    old, new = side(base), side(head)
    result = replace(result, same_answers=old.predictions.equals(new.predictions))
    as_stored = compare(track, result, old, new)
    if "floors" in as_stored.why:
        return _under_new_floors(track, as_stored, (base, old), (head, new))
    if not as_stored.why and as_stored.verdict is Finding.UNCLEAR:
        return replace(as_stored, why=["answers" if base.code == head.code else "secgauge's code"])
    return as_stored


def _under_new_floors(
    track: Track[Any], as_stored: Comparison, base: tuple[Stored, Side], head: tuple[Stored, Side]
) -> Comparison:
    """New rules of scoring make no system better or worse, so both are held to the same ones."""
    delta, settings = as_stored.change.delta, head[1].settings
    if as_stored.same_answers and delta is not None and abs(delta) < 1e-12:
        return replace(as_stored, verdict=Finding.SAME)

    def regraded(stored: Stored, side: Side) -> pl.DataFrame:
        verdicts = stored.table("verdicts").frame if track.judging else None
        grades = track.grade(Evidence(side.cases, side.predictions, verdicts), settings)
        return grades.sort(track.grades.key)

    # The head's own grades show whether the stored settings and this code are all that it took.
    with suppress(BadInput):
        if not as_stored.same_answers and regraded(*head)["loss"].equals(head[1].grades["loss"]):
            again = replace(base[1], grades=regraded(*base), settings=settings)
            note = "For the change, the base was scored again under the head's floors."
            return compare(
                track, replace(as_stored, note=note, verdict=Finding.INCOMPARABLE), again, head[1]
            )
    note = "The rules of scoring differ."
    return replace(as_stored, verdict=Finding.INCOMPARABLE, change=Change(delta), note=note)


def _by_metrics(result: Comparison, lacking: str) -> Comparison:
    before, after = (each.get(result.metric) for each in (result.base, result.head))
    if result.base == result.head and after is not None:
        return replace(result, verdict=Finding.SAME, change=Change(0.0))
    # Without the predictions, only its cost shows that a judge was asked.
    needed = all(each.get("judge_cost_usd") != 0 for each in (result.base, result.head))
    remedy = "check that revision out and run `dvc repro`"
    if not result.private:
        remedy = f"`dvc push` where it was run, or {remedy}"
    return replace(
        result,
        change=Change(None if before is None or after is None else after - before),
        why=causes(result.base, result.head, needed),
        note=f"The {lacking}'s grades are in neither DVC's cache nor the remote; {remedy}.",
        unread=True,
    )
