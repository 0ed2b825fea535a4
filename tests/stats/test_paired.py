import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from secgauge.judge.calibration import agreement
from secgauge.stats.measures import Proportion
from secgauge.stats.paired import holm, mcnemar
from tests.stats.simulation import simulate

RATE = Proportion(["hits"], ["of"])


@given(st.integers(0, 3000), st.integers(1, 3000) | st.integers(1, 9))
def test_mcnemar_is_scipys_binomial_test(gained, lost):
    expected = stats.binomtest(gained, gained + lost).pvalue
    assert mcnemar(gained, lost) == pytest.approx(expected, rel=1e-8, abs=1e-300)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=9))
def test_the_cluster_test_is_scipys_exact_permutation_test(clusters):
    first, second = np.array(clusters, float).T
    sizes = np.full(len(clusters), 4.0)
    change = RATE.change({"hits": first, "of": sizes}, {"hits": second, "of": sizes})
    expected = stats.permutation_test(
        (second, first), lambda a, b, axis: (a - b).sum(axis), permutation_type="samples"
    )
    assert change.p == pytest.approx(expected.pvalue)
    assert change.delta == pytest.approx(expected.statistic / sizes.sum())


def test_a_sampled_permutation_test_is_near_the_exact_one():
    first, second = np.random.default_rng(1).integers(0, 90, (2, 16)).astype(float)
    sizes = np.full(16, 90.0)
    expected = stats.permutation_test(
        (second, first),
        lambda a, b, axis: (a - b).sum(axis),
        permutation_type="samples",
        n_resamples=np.inf,
    )
    change = RATE.change({"hits": first, "of": sizes}, {"hits": second, "of": sizes})
    assert change.p == pytest.approx(expected.pvalue, abs=0.02)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=30))
def test_kappa_is_scikit_learns(pairs):
    pairs = [*pairs, (True, False)]
    labelled = {number: ("c", label) for number, (label, _) in enumerate(pairs)}
    found = agreement(labelled, {number: said for number, (_, said) in enumerate(pairs)})
    assert found["kappa"] == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))


@pytest.mark.parametrize("shape", ["30 cases", "10 clusters of 3"])
def test_intervals_cover_and_equal_systems_rarely_get_a_verdict(shape):
    score, change, false_verdicts = simulate(shape, "proportion", 60)
    assert min(score, change) >= 0.93
    assert false_verdicts <= 0.05
