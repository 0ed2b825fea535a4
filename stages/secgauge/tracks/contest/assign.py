"""Giving each truth at most one finding, and each finding at most one truth."""

from collections.abc import Mapping

from secgauge.judge.verdicts import MatchLevel
from secgauge.stats.matching import best_matching

Pair = tuple[str, str]
"""A truth's id and a finding's."""


def assign(
    verdicts: Mapping[Pair, MatchLevel], weights: Mapping[str, float], partial: float
) -> set[Pair]:
    """The most exact matches, then the most partial, then the most weight, then the first ids.

    Each aim is worth more than the greatest possible sum of those after it.
    """
    exact = {pair: verdict is MatchLevel.EXACT for pair, verdict in verdicts.items()}
    earned = {
        pair: round(1e6 * weights[pair[0]] * (1 if exact[pair] else partial)) for pair in exact
    }
    one_partial = sum(earned.values()) + 1
    one_exact = one_partial * (len(exact) + 1)
    return best_matching(
        {pair: (one_exact if exact[pair] else one_partial) + earned[pair] for pair in exact}
    )
