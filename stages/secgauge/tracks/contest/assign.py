"""Giving each truth at most one finding, and each finding at most one truth."""

from collections.abc import Mapping

from secgauge.judge.verdicts import Verdict

Pair = tuple[str, str]
"""A truth's id and a finding's."""


def assign(
    verdicts: Mapping[Pair, Verdict], weights: Mapping[str, float], partial: float
) -> set[Pair]:
    """The most exact matches, then the most partial, then the most weight, then the first ids.

    The four aims are packed into one integer per pair, each above the greatest possible sum of
    those after it, so that one maximum-weight matching meets them in that order, exactly.
    """
    pairs = sorted(verdicts)
    if len({truth for truth, _ in pairs}) == len({found for _, found in pairs}) == len(pairs):
        return set(pairs)
    import networkx

    earned = {
        pair: round(1e6 * weights[pair[0]] * (1 if verdicts[pair] is Verdict.EXACT else partial))
        for pair in pairs
    }
    one_partial = sum(earned.values()) + 1
    one_exact = one_partial * (len(pairs) + 1)
    graph = networkx.Graph()
    for place, pair in enumerate(reversed(pairs)):
        worth = (one_exact if verdicts[pair] is Verdict.EXACT else one_partial) + earned[pair]
        weight = (worth << len(pairs)) + (1 << place)
        graph.add_edge(("truth", pair[0]), ("finding", pair[1]), weight=weight, pair=pair)
    return {graph.edges[edge]["pair"] for edge in networkx.max_weight_matching(graph)}
