"""A judge beside a labels file, on whether each truth has a match; and what a shortlist loses."""

import polars as pl

from secgauge.judge.calibration import Compared, agreement
from secgauge.runner.session import Runner
from secgauge.tracks.contest.contests import audited_contests
from secgauge.tracks.contest.judges import VERDICTS, standing, verdicts_of
from secgauge.tracks.contest.labels import read_labels
from secgauge.tracks.contest.settings import ContestSettings, Judge
from secgauge.tracks.contest.similarity import shortlists
from secgauge.tracks.track import Evidence, Trial


def calibrate(
    kind: Judge, trial: Trial, settings: ContestSettings, runner: Runner
) -> dict[str, float | None]:
    predictions = trial.predictions()
    labels = VERDICTS.frame(
        read_labels(trial.labels, audited_contests(Evidence(trial.cases, predictions)), settings)
    )
    # Whole contests, so that the judge is asked just what a run would ask it.
    labelled = pl.col("contest").is_in(labels["contest"].implode())
    audited = audited_contests(Evidence(trial.cases, predictions.filter(labelled)))
    right = standing(labels, settings)
    said = standing(verdicts_of(kind, audited, settings, runner).table.frame, settings)
    compared = [
        Compared(key[0], bool(matches), None if said.get(key) is None else bool(said[key]))
        for key, matches in right.items()
    ]
    listed = {
        (contest.name, truth["truth_id"], finding["id"])
        for contest in audited
        for truth, findings in shortlists(contest, settings.shortlist)
        for finding in findings
    }
    pairs = {(*key, match["finding_id"]) for key, each in right.items() for match in each or ()}
    return agreement(compared) | {
        "labelled_matches": len(pairs),
        "shortlist_lost": len(pairs - listed),
        "shortlist_recall": len(pairs & listed) / len(pairs) if pairs else None,
    }
