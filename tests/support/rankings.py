"""Simulated pairs, on which two systems' true average precision is known."""

import numpy as np

from secgauge.stats.ranking import Ranked, average_precision, exactly


def same(scores):
    return scores


def far(scores):
    return np.exp(scores) + 100


def sample(rng, clusters, skills, spread=0.5):
    """Labels, cluster numbers, and scores for each skill. Systems share a pair's difficulty."""
    owners = np.repeat(np.arange(clusters), rng.geometric(0.25, clusters)).repeat(2)
    pairs = len(owners) // 2
    positive = np.column_stack([rng.random(pairs) < 0.8, np.zeros(pairs, bool)]).ravel()
    shared = rng.normal(0, 0.7, pairs).repeat(2)
    scores = [
        positive * (skill + rng.normal(0, spread, clusters)[owners])
        + rng.normal(0, spread, clusters)[owners]
        + shared
        + rng.normal(0, 0.7, len(owners))
        for skill in skills
    ]
    return positive, owners, scores


def true_ap(skill, scale):
    positive, _, (scores,) = sample(np.random.default_rng(1), 100_000, [skill])
    return exactly(average_precision, scale(scores), positive)


def trials(count, clusters, skills, scales):
    """Each trial's two systems, ranked."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        positive, owners, scores = sample(rng, clusters, skills)
        yield [
            Ranked(scale(each), positive, owners, clusters)
            for each, scale in zip(scores, scales, strict=True)
        ]
