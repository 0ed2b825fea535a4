"""Allowing for a pair of systems that was picked from a larger table."""

import pytest

from secgauge.compare.ranks import picked_from_table
from secgauge.compare.verdict import Comparison, Guard, Verdict, decided
from secgauge.stats.paired import Change

GAIN = Change(0.1, (0.01, 0.19), 0.02, differing=30)


def verdict(systems, has_baseline, change=GAIN, guards=()):
    found = Comparison(
        "t", "d", "s", "f1", False, False, {}, {}, Verdict.UNCLEAR, change, guards=guards
    )
    (found,) = decided([picked_from_table(found, systems, has_baseline)])
    return found.verdict, pytest.approx(found.p_adjusted)


def test_p_grows_with_the_pairs_that_could_have_been_picked():
    assert verdict(2, False) == ("better", 0.02)
    assert verdict(3, True) == ("better", 0.04)
    assert verdict(3, False) == ("unclear", 0.06)
    assert verdict(30, False) == ("unclear", 1)


def test_guards_allow_for_it_too():
    level, guards = Change(0.0, (-0.1, 0.1), 1.0), [Guard("false alarms", True, GAIN)]
    assert [verdict(n, False, level, guards)[0] for n in (2, 3)] == ["worse", "unclear"]
