"""The promises of a sweep, on a small seeded simulation."""

from secgauge.sweep.racing import Standing, frontier, race, round_sizes
from tests.stats.sweep_simulation import simulate


def test_a_fifth_of_the_calls_chooses_within_half_a_point_of_the_full_grid():
    found = simulate("normal, sd 3 points", 0.8, 200)
    assert found["most calls"] <= 0.2
    assert found["points lost"] <= 0.5
    assert found["better"] > 0.6


def test_equal_variants_are_rarely_called_better_though_the_grid_often_would():
    found = simulate("all equal", 0, 300)
    assert found["better"] <= 0.05
    assert found["grid: better"] > 0.15


def test_the_field_halves_and_the_incumbent_and_the_unmeasured_stay():
    def run(_, field):
        return {
            n: Standing(None if n == 1 else n, ruled_out="no" if n == 7 else None) for n in field
        }

    fields = [list(each) for each in race(8, 4, run, lower_is_better=False)]
    assert fields == [list(range(8)), [0, 1, 3, 4, 5, 6], [0, 1, 5, 6], [0, 1, 5, 6]]
    assert round_sizes(500) == [100, 200, 400, 500]
    assert round_sizes(60) == [60]


def test_the_frontier_compares_two_variants_on_the_cases_that_both_had():
    first = {0: Standing(0.5, 2), 1: Standing(0.9, 2), 2: Standing(0.8, 3), 3: Standing(0.4, 1)}
    first |= {4: Standing(1.0, 0, "a guard"), 5: Standing(0.1, None)}
    second = {0: Standing(0.5, 2), 1: Standing(0.7, 2)}
    assert frontier([first, second], lower_is_better=False) == {1, 3}
