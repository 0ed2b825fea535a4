"""Successive halving: each time the cases double, the worse half of the variants is dropped.

Variants are numbered, and number 0 is the incumbent. It runs in every round, because the guards
of the others are held against it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf

INCUMBENT = 0
FIRST_ROUND = 100
"""The number of cases that every variant gets."""
_FINALISTS = 2


@dataclass(frozen=True)
class Standing:
    """How one variant did on all the cases up to one round."""

    value: float | None
    """Its primary metric."""
    cost_per_case: float | None = None
    ruled_out: str | None = None
    """Why it cannot win, whatever its value."""


Round = Mapping[int, Standing]


def round_sizes(cases: int, first: int = FIRST_ROUND) -> list[int]:
    """How many cases have been asked by the end of each round. The last round has them all."""
    sizes = []
    while first < cases:
        sizes.append(first)
        first *= 2
    return [*sizes, cases]


def places_after(variants: int, rounds: int) -> int:
    """How many variants go on after so many rounds. At least two see all the cases."""
    return max(min(_FINALISTS, variants), ceil(variants / (1 << rounds)))


def best_first(standings: Round, lower_is_better: bool) -> list[int]:
    """The variants that can still win. A tie goes to the cheaper, and then to the earlier."""

    def place(number: int) -> tuple[float, float, int]:
        value, cost = standings[number].value or 0.0, standings[number].cost_per_case
        return value if lower_is_better else -value, inf if cost is None else cost, number

    able = [n for n, it in standings.items() if it.value is not None and not it.ruled_out]
    return sorted(able, key=place)


def race(
    variants: int, rounds: int, run: Callable[[int, Sequence[int]], Round], lower_is_better: bool
) -> list[Round]:
    """The standings of each round. `run` scores some variants on the cases up to a round."""
    field, results = list(range(variants)), []
    for number in range(rounds):
        results.append(standings := run(number, field))
        # Too few cases can leave a metric undefined, which is no reason to drop a variant.
        unmeasured = [n for n, it in standings.items() if it.value is None and not it.ruled_out]
        kept = best_first(standings, lower_is_better)[: places_after(variants, number + 1)]
        field = sorted({INCUMBENT, *kept, *unmeasured})
    return results


def frontier(rounds: Sequence[Round], lower_is_better: bool) -> set[int]:
    """The variants that no other matches in both quality and cost, and beats in one.

    Two variants are compared in the last round that both ran, so on the same cases. A variant
    of unknown cost, or one that was ruled out, is not on the frontier and pushes none off it.
    """
    last = {n: standing for standings in rounds for n, standing in standings.items()}
    known = [n for n in best_first(last, lower_is_better) if last[n].cost_per_case is not None]

    def beats(one: int, other: int) -> bool:
        shared = next(it for it in reversed(rounds) if one in it and other in it)
        a, b = shared[one], shared[other]
        if a.value is None or b.value is None or a.cost_per_case is None or b.cost_per_case is None:
            return False
        gain = b.value - a.value if lower_is_better else a.value - b.value
        saving = b.cost_per_case - a.cost_per_case
        return min(gain, saving) >= 0 and max(gain, saving) > 0

    return {n for n in known if not any(beats(other, n) for other in known)}
