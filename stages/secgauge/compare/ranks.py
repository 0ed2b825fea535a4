"""Comparing the systems of one dataset with each other."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from math import comb

from secgauge.compare.aligning import Side
from secgauge.compare.deciding import blank_comparison, compare
from secgauge.compare.guards import Criteria
from secgauge.compare.verdict import Comparison, Verdict, decided
from secgauge.tracks.track import S, Track


def compare_systems(
    track: Track[S],
    dataset: str,
    sides: Mapping[str, Side[S]],
    pairs: Iterable[tuple[str, str]],
    *,
    guarded: bool = True,
) -> list[Comparison]:
    """Decide each pair of base and head. All are private, since a scoreboard names no case."""
    found = []
    for base, head in pairs:
        old, new = sides[base], sides[head]
        blank = blank_comparison(track, dataset, head, True, old.metrics, new.metrics)
        criteria = Criteria(new.settings.primary, new.settings.guards if guarded else ())
        found.append(compare(track, blank, old, new, criteria))
    return decided(found)


def picked_from_table(found: Comparison, systems: int, has_baseline: bool) -> Comparison:
    """Allow for the choice of these two from a table of so many systems, before `decided`.

    A baseline was named in advance, so if it is one of the two, only the other was chosen.
    """
    pairs = systems - 1 if has_baseline else comb(systems, 2)
    if pairs <= 1 or found.verdict is not Verdict.UNCLEAR:
        return found
    note = (
        f"The p-values allow for choosing this pair from {pairs} in a table of {systems} systems. "
        "The interval does not."
    )
    return replace(found, chosen_from=pairs, note=" ".join(filter(None, [found.note, note])))


def ranks(track: Track[S], dataset: str, sides: Mapping[str, Side[S]]) -> dict[str, str]:
    """One more than the number of systems that are significantly better under the same judge."""
    own = {name: it.judge(track) for name, it in sorted(sides.items()) if it.metrics["ranked"]}
    # A system that needed no judge joins the first one that has the same settings.
    known = sorted(own.values(), key=lambda judge: judge.model is None)
    judge_of = {name: next(filter(judge.same_as, known)) for name, judge in own.items()}
    pairs = [(a, b) for a, b in combinations(own, 2) if judge_of[a] == judge_of[b]]
    places = dict.fromkeys(own, 1)
    by_primary = compare_systems(track, dataset, sides, pairs, guarded=False)
    for (a, b), each in zip(pairs, by_primary, strict=True):
        places[a] += each.verdict is Verdict.BETTER
        places[b] += each.verdict is Verdict.WORSE
    judges = list(dict.fromkeys(judge_of.values()))
    shown = {name: str(place) for name, place in places.items()}
    if len(judges) > 1:
        shown = {k: f"{v} under judge {judges.index(judge_of[k]) + 1}" for k, v in shown.items()}
    return {k: f"={v}" if list(shown.values()).count(v) > 1 else v for k, v in shown.items()}
