"""What pairs say about each other: repeats, labels that a later fix disproves, and clusters."""

from collections.abc import Hashable, Sequence
from posixpath import basename

from networkx.utils import UnionFind

from secgauge.mining.pairs import Basis, Pair
from secgauge.mining.summary import LeftOut, Reason

ENOUGH_REPOSITORIES = 10
"""With labelled pairs from this many, a repository is a cluster."""


def without_repeats(pairs: Sequence[Pair], left_out: LeftOut) -> list[Pair]:
    """Keep the oldest pair of each change, with the best evidence that any of its repeats has."""
    kept = []
    firsts: dict[Hashable, Pair] = {}
    for pair in pairs:
        copy = pair.before.code, pair.after.code, pair.edit
        backport = pair.fix.repository, basename(pair.before.path), pair.before.name, pair.edit
        first = firsts.get(copy)
        if first is None and not pair.basis.is_reference:
            first = firsts.get(backport)
            # One commit may make the same edit to several overloads.
            first = None if first and first.fix is pair.fix else first
        if first is None:
            kept.append(pair)
            firsts[copy] = firsts[backport] = pair
        elif not pair.basis.is_reference:
            left_out.add(Reason.REPEAT, f"{pair.fix} {pair.before.path}: {pair.before.name}")
            _absorb(first, pair)
    return kept


def _absorb(first: Pair, repeat: Pair) -> None:
    if repeat.fix is not first.fix:
        first.repeats.append(repeat.fix)
    first.advisories |= repeat.advisories
    if not first.basis.is_faulty and repeat.basis is not Basis.MESSAGE_ONLY:
        first.basis = repeat.basis


def correct_clean_labels(pairs: Sequence[Pair]) -> None:
    """Code that a later fix changed cannot be called clean. `pairs` are oldest first."""
    faulty = {pair.before.code: pair for pair in pairs if pair.basis.is_faulty}
    fixed_later: set[Hashable] = set()
    for pair in reversed(pairs):
        if pair.basis is Basis.UNCHANGED:
            if pair.functions & fixed_later or pair.before.code in faulty:
                pair.basis = Basis.FIXED_LATER
            continue
        if pair.basis is not Basis.MESSAGE_ONLY:
            fixed_later |= pair.functions
        if (later := faulty.get(pair.after.code)) and later.before.code != pair.before.code:
            pair.still_faulty = later.id


def assign_clusters(pairs: Sequence[Pair]) -> None:
    """Join fixes that share an advisory or a function. A cluster is named after its oldest fix."""
    repositories = {pair.fix.repository for pair in pairs if pair.basis.is_faulty}
    if len(repositories) >= ENOUGH_REPOSITORIES:
        for pair in pairs:
            pair.cluster = pair.fix.repository.name
        return
    groups = UnionFind()
    for pair in pairs:
        names = [name for each in pair.advisories.values() for name in (each.id, *each.aliases)]
        groups.union(pair.fix, *pair.repeats, *names)
        # The unreviewed pairs of large commits are not scored, and would chain a whole history
        # into one cluster. The pairs track joins those that a review lets in.
        if pair.basis.is_labelled or (pair.functions_changed == 1 and not pair.basis.is_reference):
            groups.union(pair.fix, *pair.functions)
    clusters: dict[Hashable, str] = {}
    for pair in pairs:
        pair.cluster = clusters.setdefault(groups[pair.fix], f"fix-{pair.fix.commit.id[:12]}")
