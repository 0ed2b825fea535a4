from functools import partial

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from secgauge.stats import paired
from secgauge.stats.ranking import Ranked, average_precision, exactly, miss_rate, roc_auc
from tests.support.rankings import far, same, sample, trials, true_ap


def test_undefined_without_both_classes():
    scores, none = np.array([0.2, 0.7]), np.zeros(2, bool)
    assert exactly(average_precision, scores, none) is None
    for curve in (roc_auc, partial(miss_rate, false_alarms=0.05)):
        assert exactly(curve, scores, none) is None
        assert exactly(curve, scores, ~none) is None


def test_merging_levels_and_clusters_keeps_the_value_and_the_width():
    rng = np.random.default_rng(0)
    positive, owners, (scores,) = sample(rng, 2500, [1])
    ranked = Ranked(scores, positive, owners, 2500)
    assert ranked.value(roc_auc) == pytest.approx(roc_auc_score(positive, scores))
    weights = (np.bincount(rng.integers(2500, size=2500), minlength=2500) for _ in range(150))
    loop = [average_precision_score(positive, scores, sample_weight=w[owners]) for w in weights]
    low, high = ranked.interval(average_precision)
    assert (low + high) / 2 == pytest.approx(np.mean(loop), abs=0.003)
    assert high - low == pytest.approx(3.92 * np.std(loop), rel=0.2)


def test_a_change_is_exact_and_blind_to_the_scale():
    positive, owners, (weak, strong) = sample(np.random.default_rng(0), 200, [0.5, 1.5])
    first, rescaled, second = (Ranked(s, positive, owners, 200) for s in (weak, far(weak), strong))
    nothing = first.change(rescaled, average_precision)
    assert (nothing.delta, nothing.p) == (0, 1)
    change = rescaled.change(second, average_precision)
    exact = average_precision_score(positive, strong) - average_precision_score(positive, weak)
    assert change.delta == pytest.approx(exact, abs=1e-12)
    assert change.p < 0.001
    assert 0 < change.interval[0] < exact < change.interval[1]


def test_equally_good_systems_seldom_differ_and_intervals_cover(monkeypatch):
    monkeypatch.setattr(paired, "PERMUTATIONS", 199)
    truth, alarms, paired_hits, own_hits = true_ap(1, same), [], [], []
    for first, second in trials(300, 16, (1, 1), (same, far)):
        change = first.change(second, average_precision)
        alarms.append(change.p < 0.05)
        paired_hits.append(change.interval[0] <= 0 <= change.interval[1])
        low, high = first.interval(average_precision)
        own_hits.append(low <= truth <= high)
    assert 0.01 < np.mean(alarms) <= 0.06
    assert np.mean(paired_hits) >= 0.93
    assert 0.93 <= np.mean(own_hits) < 0.99
