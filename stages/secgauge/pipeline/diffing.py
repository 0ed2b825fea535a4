"""What `secgauge diff` compares: two revisions, two run folders, or two systems."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from secgauge import tracks
from secgauge.compare.aligning import Side, Sides
from secgauge.compare.deciding import blank_comparison, compare_metrics, compare_sides
from secgauge.compare.guards import Criteria
from secgauge.compare.ranks import picked_from_table
from secgauge.compare.verdict import Comparison, Verdict, decided
from secgauge.core.errors import BadInput
from secgauge.core.validation import validate
from secgauge.pipeline.freshness import refuse_stale
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored, commit_of, fitting, run_folder
from secgauge.tracks.settings import TrackSettings

_TABLES = ("cases", "predictions", "grades")


@dataclass(frozen=True)
class Diff:
    base: str
    head: str
    comparisons: list[Comparison]
    revisions: tuple[Revision, Revision] | None = None


def diff(base: str, head: str | None, test_unchanged: bool = False) -> Diff:
    """A name is a run's folder before it is a revision, and a revision before it is a system.

    A result with the same files at both revisions is read only if `test_unchanged` is set, which
    gives it an interval and a p-value too.
    """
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
    pairs = []
    for name in sorted(before | after):
        was, now = before.get(name), after.get(name)
        if was and now and _same_files(old, was, new, now):
            pairs.append(compared(now, now, test_unchanged=test_unchanged))
        else:
            pairs.append(compared(was, now))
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
    params = Revision().params()
    for old, new in pairs:
        table = [it for it in known.values() if (it.track, it.dataset) == (new.track, new.dataset)]
        has_baseline = params[new.track].get("baseline") in (old.system, new.system)
        found = picked_from_table(compared(old, new), len(table), has_baseline)
        why = [cause for cause in found.why if cause in ("judge", "labels")]
        yield replace(found, why=["system"] * (old.name != new.name) + why)


def _same_files(old: Revision, base: Stored, new: Revision, head: Stored) -> bool:
    """Goes by the hashes in dvc.lock, so that no table is fetched."""
    if (base.metrics, base.paths) != (head.metrics, head.paths):
        return False
    paths = [head.paths[part] for part in _TABLES]
    return all((md5 := new.locked().md5(it)) and md5 == old.locked().md5(it) for it in paths)


def _side(stored: Stored) -> Side[TrackSettings]:
    given = stored.board()["settings"] | {"datasets": {}, "systems": {}}
    settings = validate(tracks.settings_model(stored.track), given, str(stored.paths["board"]))
    cases, predictions, grades = (stored.table(part).frame for part in _TABLES)
    cases = tracks.load(stored.track).data.cases.completed(cases)
    side = Side(stored.metrics, cases, predictions, grades, settings)
    if tracks.load(stored.track).judging:
        return replace(side, read_verdicts=lambda: stored.table("verdicts").frame)
    return side


def _unreadable(name: str, stored: Stored, private: bool) -> str | None:
    if all(map(stored.content, (*_TABLES, "board"))):
        return None
    remedy = "check that revision out and run `dvc repro`"
    if not private:
        remedy = f"`dvc push` where it was run, or {remedy}"
    return f"The {name}'s grades are in neither DVC's cache nor the remote; {remedy}."


def load_sides(base: Stored | None, head: Stored | None) -> Sides:
    """Read two stored results, one of which may not exist."""
    it = head or base
    assert it
    private = any(each and each.private for each in (base, head))
    new = _side(head) if head else None
    sides = Sides(it.track, it.dataset, it.system, private, new, None)
    if base is None:
        return sides
    if note := _unreadable("base", base, private):
        return replace(sides, base_metrics=base.metrics, note=note)
    return replace(sides, base=new if base is head else _side(base))


def compared(
    base: Stored | None,
    head: Stored | None,
    *,
    test_unchanged: bool = True,
) -> Comparison:
    """Load two stored results and compare them. One of them may not exist."""
    it = head or base
    assert it
    track, private = tracks.load(it.track), any(each and each.private for each in (base, head))
    metrics = (each.metrics if each else {} for each in (base, head))
    blank = blank_comparison(track, it.dataset, it.system, private, *metrics)
    if base is None or head is None:
        return replace(blank, note="It is new." if head else "It was removed.")
    if base is head and not test_unchanged and head.metrics.get(track.scoring.primary) is not None:
        return compare_metrics(blank)
    if note := _unreadable("base", base, private) or _unreadable("head", head, private):
        return compare_metrics(blank, note)
    sides = load_sides(base, head)
    assert sides.head
    found = compare_sides(sides, Criteria.of(sides.head.settings))
    if not found.why and found.verdict is Verdict.UNCLEAR:
        return replace(found, why=["answers" if base.code == head.code else "secgauge's code"])
    return found
