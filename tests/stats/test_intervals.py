import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from secgauge.stats.intervals import proportion_interval, t_quantile
from secgauge.stats.measures import F1, Formula, Proportion, divide

MEAN = Formula(["total", "size"], divide)


@pytest.mark.parametrize("degrees", [9, 10, 30, 200, 10**6])
def test_t_quantile_agrees_with_scipy(degrees):
    assert t_quantile(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), abs=2e-5)


@given(st.lists(st.booleans(), min_size=10, max_size=200))
def test_independent_cases_get_scipys_wilson_interval(hits):
    expected = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    found = proportion_interval(np.array(hits, float), np.ones(len(hits)))
    assert found == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=40))
def test_f1_agrees_with_scikit_learn(cases):
    true, flagged = np.array(cases).T
    counts = {"tp": true & flagged, "fp": ~true & flagged, "fn": true & ~flagged}
    value = F1(["tp"], ["tp", "fp", "fn"]).value(counts)
    expected = f1_score(true, flagged, zero_division=np.nan)
    assert value is None if np.isnan(expected) else value == pytest.approx(expected)


def test_a_rate_of_nothing_is_undefined():
    counts = {"total": np.zeros(20), "size": np.zeros(20)}
    for measure in (MEAN, Proportion(["total"], ["size"])):
        assert (measure.value(counts), measure.interval(counts)) == (None, None)


@pytest.mark.parametrize(("clusters", "has_interval"), [(9, False), (10, True)])
def test_an_interval_needs_ten_clusters_that_count(clusters, has_interval):
    size = np.r_[np.full(clusters, 50.0), np.zeros(30)]
    counts = {"total": np.minimum(size, np.arange(len(size))), "size": size}
    for measure in (MEAN, Proportion(["total"], ["size"])):
        assert (measure.interval(counts) is not None) == has_interval


def test_repeating_every_case_does_not_narrow_the_interval():
    hits = np.arange(40) % 4 == 0
    once = proportion_interval(hits * 1.0, np.ones(40))
    tenfold = proportion_interval(hits * 10.0, np.full(40, 10.0))
    assert tenfold[0] <= once[0] < once[1] <= tenfold[1]


def test_a_flawless_score_claims_no_certainty():
    counts = {"total": np.ones(30), "size": np.ones(30)}
    assert F1(["total"], ["size"]).interval(counts)[0] < 0.95
    assert MEAN.interval(counts) is None


def test_the_bootstrap_agrees_with_scipy_and_ignores_order():
    values = np.random.default_rng(1).choice([0.0, 1, 3, 6], 2000)
    counts = {"total": values, "size": np.ones(2000)}
    expected = stats.bootstrap([values], np.mean, n_resamples=2000, method="percentile", rng=1)
    assert MEAN.interval(counts) == pytest.approx(tuple(expected.confidence_interval), abs=0.015)
    assert MEAN.interval(counts) == MEAN.interval(counts | {"total": values[::-1]})


def coverage(measure, truth, draw, trials=1000):
    rng = np.random.default_rng(0)
    intervals = [measure.interval(draw(rng)) for _ in range(trials)]
    return np.mean([low <= truth <= high for low, high in filter(None, intervals)])


@pytest.mark.parametrize("sizes", [[3] * 10, list(range(5, 36))])
def test_clustered_proportions_cover_the_truth(sizes):
    def draw(rng):
        rates = rng.beta(1.5, 3.5, len(sizes))
        return {"hits": rng.binomial(sizes, rates) * 1.0, "size": np.array(sizes, float)}

    assert coverage(Proportion(["hits"], ["size"]), 0.3, draw) >= 0.93


def test_f1_covers_the_truth_near_one_where_resampling_does_not():
    def draw(rng):
        return dict(
            zip(("tp", "wrong", "tn"), rng.multinomial(1, [0.5, 0.05, 0.45], 30).T, strict=True)
        )

    resampled = Formula(["tp", "wrong"], lambda tp, wrong: divide(2 * tp, 2 * tp + wrong))
    rng = np.random.default_rng(0)
    assert np.mean([resampled.interval(draw(rng)) is None for _ in range(300)]) > 0.15
    assert coverage(F1(["tp"], ["tp", "wrong"]), 1 / 1.05, draw) >= 0.93


def test_a_mean_cost_covers_the_truth():
    def draw(rng):
        return {
            "total": rng.choice([0.0, 1, 3, 6], 110, p=[0.5, 0.2, 0.2, 0.1]),
            "size": np.ones(110),
        }

    assert coverage(MEAN, 1.4, draw, trials=500) >= 0.93
