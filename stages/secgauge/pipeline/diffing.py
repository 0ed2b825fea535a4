"""What `secgauge diff` compares: two revisions, two run folders, or two systems."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.validation import validate
from secgauge.pipeline import lock
from secgauge.pipeline.comparing import Side, causes, compare, outline
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored, commit_of, fitting, run_folder
from secgauge.report.comparison import Comparison, Finding, decided
from secgauge.stats.paired import Change

_NEEDED = ("grades", "cases", "board")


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
    before, after = old.results(), new.results()
    pairs = [compared(before.get(name), after.get(name)) for name in sorted(before | after)]
    return Diff(old.name, new.name, decided(pairs), (old, new))


def refuse_stale() -> None:
    if stale := lock.stale_stages():
        raise BadInput(f"the workspace has changed since {stale[0]} ran; run `dvc repro`")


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
    return Side(stored.table("cases").frame, stored.table("grades").frame, settings)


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
    result = compare(track, result, side(base), side(head))
    if not result.why and result.verdict is Finding.UNCLEAR:
        return replace(result, why=["answers" if base.code == head.code else "secgauge's code"])
    return result


def _by_metrics(result: Comparison, lacking: str) -> Comparison:
    before, after = (each.get(result.metric) for each in (result.base, result.head))
    if result.base == result.head and after is not None:
        return replace(result, verdict=Finding.SAME, change=Change(0.0))
    remedy = "check that revision out and run `dvc repro`"
    if not result.private:
        remedy = f"`dvc push` where it was run, or {remedy}"
    return replace(
        result,
        change=Change(None if before is None or after is None else after - before),
        why=causes(result.base, result.head),
        note=f"The {lacking}'s grades are in neither DVC's cache nor the remote; {remedy}.",
        unread=True,
    )
