"""Dividing cases in two, so that no cluster and no input is on both sides."""

from collections.abc import Hashable, Iterable
from typing import Any, get_args

import polars as pl

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput
from secgauge.core.records import read_rows
from secgauge.core.validation import fold
from secgauge.tracks.importing import imported_rows
from secgauge.tracks.settings import Dataset, Split
from secgauge.tracks.track import Track


def linked(contents: Iterable[tuple[str, Iterable[Hashable]]]) -> list[set[str]]:
    """Group the names that share any of their contents, directly or through other names."""
    from networkx.utils import UnionFind

    groups = UnionFind()
    owners: dict[Hashable, str] = {}
    for name, own in contents:
        groups.union(name, *(owners.setdefault(content, name) for content in own))
    return list(groups.to_sets())


def linked_clusters(track: Track[Any], cases: pl.DataFrame) -> list[set[str]]:
    """Group the clusters that give a system the same input under different ids."""
    rows = cases.select("cluster", *track.data.inputs[1:]).iter_rows()
    # An empty input, such as that of a contest with no code, links nothing.
    return linked((cluster, [repr(given)] if any(given) else []) for cluster, *given in rows)


def drawn_private(groups: Iterable[set[str]], share: float) -> set[str]:
    """The names in the private split. A group goes where the hash of its first name sends it."""
    drawn = (group for group in groups if int(digest(min(group))[:8], 16) < share * 16**8)
    return {name for group in drawn for name in group}


def split_of(
    track: Track[Any], whole: pl.DataFrame, chosen: pl.DataFrame, dataset: Dataset
) -> pl.DataFrame:
    """The chosen cases that are in the dataset's split: as the file gives it, or else by a hash.

    The sides are drawn on the whole file, so that `only` and `exclude` move no case across.
    """
    groups = linked_clusters(track, whole)
    private = _given_private(track, whole, groups, dataset)
    if private is None:
        private = drawn_private(groups, dataset.private_share)
    is_private = pl.col("cluster").is_in(pl.lit(list(private), pl.List(pl.String)))
    cases = chosen.filter(is_private if dataset.split == "private" else ~is_private)
    if cases.is_empty():
        raise BadInput(
            f"{dataset.path}: has no {dataset.split} cases; check `split` and `private_share`"
        )
    return cases


def _given_private(
    track: Track[Any], cases: pl.DataFrame, groups: list[set[str]], dataset: Dataset
) -> set[str] | None:
    """The clusters that the file's `split` column makes private; None if it names no side.

    Messages give places and no names, since a log may be public.
    """
    if dataset.format:
        read = imported_rows(track.name, dataset)
    else:
        read = read_rows(dataset.path, ["id"], ["id", "split"])
    rows = [(where, dict(row)) for where, row in read]
    sides = [fold(str(row.get("split"))) for _, row in rows]
    if set(sides).isdisjoint(get_args(Split)):
        return None
    cluster_of = dict(zip(cases[track.data.inputs[0]], cases["cluster"], strict=True))
    group_of = {cluster: number for number, group in enumerate(groups) for cluster in group}
    seen: dict[int, tuple[str, str]] = {}
    for (where, row), side in zip(rows, sides, strict=True):
        if side not in get_args(Split):
            raise BadInput(f"{where}: split: should be public or private; correct it")
        if (cluster := cluster_of.get(str(row.get("id")).strip())) is not None:
            first, other = seen.setdefault(group_of[cluster], (where, side))
            if other != side:
                raise BadInput(
                    f"{where}: its cluster or input is {side} here and {other} at {first}; "
                    "keep it on one side"
                )
    if len(seen) < len(groups):
        raise BadInput(f"{dataset.path}: a `split` column needs an `id` in each row; add it")
    return {
        name for number, (_, side) in seen.items() if side == "private" for name in groups[number]
    }
