"""Pairing truths with findings, one to one."""

from collections.abc import Mapping
from typing import TypeVar

Pair = TypeVar("Pair", tuple[str, str], tuple[int, int])


def best_matching(worth: Mapping[Pair, int]) -> set[Pair]:
    """The pairs of the greatest total worth that share no member; among equals, the first pairs."""
    pairs = sorted(worth)
    if len({left for left, _ in pairs}) == len({right for _, right in pairs}) == len(pairs):
        return set(pairs)
    import networkx

    graph = networkx.Graph()
    for place, pair in enumerate(reversed(pairs)):
        # Integers of any size keep the tie-break exact, below the last digit of the worth.
        weight = (worth[pair] << len(pairs)) + (1 << place)
        graph.add_edge(("left", pair[0]), ("right", pair[1]), weight=weight, pair=pair)
    return {graph.edges[edge]["pair"] for edge in networkx.max_weight_matching(graph)}
