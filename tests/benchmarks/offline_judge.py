"""The offline judge's kappa, with each contest judged at a floor chosen on all the others.

python -m tests.benchmarks.offline_judge DATASETS
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from secgauge import tracks
from secgauge.cli.options import one_off_settings
from secgauge.judge.calibration import agreement
from secgauge.pipeline import steps
from secgauge.runner.work import Runner
from secgauge.tracks.contest.contests import audited_contests
from secgauge.tracks.contest.similarity import similarities
from secgauge.tracks.track import Evidence

datasets = Path(sys.argv[1])
(baseline,) = (datasets / "scabench").rglob("baseline-results")
track = tracks.load("contest")
settings = one_off_settings(
    "contest", str(datasets / "scabench"), "scabench", f"findings:{baseline}", None, ()
)
cases = steps.prepare(track, settings.datasets["it"], settings)
found = steps.predict(track, settings.systems["it"], cases, settings, Runner(Path()))
contests = audited_contests(Evidence(cases.frame, found.frame))
best = {
    (each.name, truth["truth_id"]): scores.max(initial=0)
    for each in contests
    for truth, scores in zip(each.truths, similarities(each.truths, each.findings), strict=True)
}
hearing = track.judging(cases.frame, found.frame, settings, Runner(Path()))
labels = [
    label
    for file in sorted((datasets / "contest-labels").glob("*.jsonl"))
    for label in hearing.by_labels(file)
]
names = np.array([label["contest"] for label in labels])
right = np.array([any(it["verdict"] != "none" for it in label["matches"]) for label in labels])
scores = np.array([best[label["contest"], label["truth_id"]] for label in labels])
held_out = np.zeros_like(right)
for name in set(names):
    others = names != name
    floor = max(
        np.arange(0.1, 0.6, 0.01),
        key=lambda it: cohen_kappa_score(right[others], scores[others] > it),
    )
    held_out[~others] = scores[~others] > floor
print(f"{len(labels)} truths in {len(set(names))} contests, {right.sum()} with a match")
for title, judged in (
    ("leave one contest out", held_out),
    ("the default floor", scores > settings.floors.similarity),
):
    values = agreement(dict(enumerate(zip(names, right, strict=True))), dict(enumerate(judged)))
    kappa, low, high = (values[f"kappa{end}"] for end in ("", "_ci_low", "_ci_high"))
    print(f"{title}: kappa {kappa:.2f} ({low:.2f} to {high:.2f})")
