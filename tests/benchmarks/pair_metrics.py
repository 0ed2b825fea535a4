"""A million pair sides: all metrics with their intervals, against a scikit-learn loop.

python tests/benchmarks/pair_metrics.py [PAIRS [REPOSITORIES]]
"""

import resource
import sys
import time
from contextlib import contextmanager

import numpy as np
import polars as pl

from secgauge.core.provenance import Provenance
from secgauge.core.tables import Output, Table
from secgauge.pipeline.scoring import Scorer
from secgauge.stats.ranking import RESAMPLES
from secgauge.tracks.measuring import Measured, flatten
from secgauge.tracks.pairs.cases import CASES, SIDES
from secgauge.tracks.pairs.settings import PairsSettings
from secgauge.tracks.pairs.track import TRACK
from secgauge.tracks.track import Evidence

PAIRS = int(sys.argv[1]) if sys.argv[1:] else 500_000
REPOSITORIES = int(sys.argv[2]) if sys.argv[2:] else 2000
TIMED_RESAMPLES = 5


@contextmanager
def timed(name):
    start, cpu, took = time.perf_counter(), time.process_time(), []
    yield took
    took += [time.perf_counter() - start, time.process_time() - cpu]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {took[0]:.1f} s, {took[1]:.1f} s of CPU, {peak:.2f} GiB at the peak so far")


def simulated(rng):
    """Bug pairs in five languages. No two scores are alike, as with logprobs."""
    number = pl.int_range(PAIRS, eager=True)
    cases = pl.select(
        case_id=pl.format("pair-{}", number),
        cluster=pl.format("repository-{}", pl.Series(rng.integers(REPOSITORIES, size=PAIRS))),
        domain=pl.lit("bug"),
        language=pl.format("language-{}", number % 5),
        before=pl.lit("before"),
        after=pl.lit("after"),
        before_label=pl.Series(rng.random(PAIRS) < 0.85),
        after_label=False,
        same_sides=False,
    )

    def side(name):
        skill = 0.5 * cases[f"{name}_label"].to_numpy()
        answers = [
            pl.struct(question=pl.lit(question), yes=pl.Series(1 / (1 + np.exp(sign * logit))))
            for question, sign in (("has_bug", -1), ("does_what_it_claims", 1))
            for logit in [rng.normal(skill - 0.5)]
        ]
        said = {"side": pl.lit(name), "status": pl.lit("ok"), "answers": pl.concat_list(answers)}
        return cases.select("case_id", repeat=0, **said)

    return pl.concat([CASES.frame([]), cases], how="diagonal"), pl.concat(map(side, SIDES))


def scikit_learn(truth, score, alert):
    from sklearn import metrics
    from sklearn.calibration import calibration_curve

    metrics.precision_recall_fscore_support(truth, alert, average="binary")
    metrics.roc_auc_score(truth, score)
    metrics.roc_curve(truth, score)
    metrics.brier_score_loss(truth, score)
    calibration_curve(truth, score, n_bins=10)
    return metrics.average_precision_score(truth, score)


rng = np.random.default_rng(0)
cases, predictions = simulated(rng)
settings = PairsSettings(datasets={}, systems={})
with timed("grades, and all metrics with intervals") as ours:
    grades = TRACK.scoring.grade(Evidence(cases, predictions), settings)
    values = flatten(
        Measured(TRACK, grades, settings).overall(TRACK.scoring.metrics(settings, cases))
    )
columns = [grades[name].to_numpy() for name in ("positive", "score", "alert")]
members = [np.array(it) for it in grades.with_row_index().group_by("cluster").agg("index")["index"]]
del grades
with timed("a whole score, with controls, slices, Parquet and tables") as whole:
    about = dict.fromkeys(["origin", "licence", "labelled_by", "tuned_tool", "cost_usd"])
    about |= {"marks": [], "version": "simulated"}
    scorer = Scorer(TRACK, Table(cases, about), settings)
    scorer.scoreboard("", {"it": scorer.score(Output(predictions, Provenance("it")), None)})
del scorer
assert abs(scikit_learn(*columns) - values["ap"]) < 1e-6
with timed(f"scikit-learn, {TIMED_RESAMPLES} resamples") as theirs:
    for _ in range(TIMED_RESAMPLES):
        rows = np.concatenate([members[n] for n in rng.integers(len(members), size=len(members))])
        scikit_learn(*(column[rows] for column in columns))
for clock, name in enumerate(["elapsed", "CPU"]):
    loop = theirs[clock] * RESAMPLES / TIMED_RESAMPLES
    print(
        f"{name}: {RESAMPLES} resamples would take {loop:.0f} s, which is "
        f"{loop / ours[clock]:.0f} times the metrics and {loop / whole[clock]:.0f} times the whole"
    )
