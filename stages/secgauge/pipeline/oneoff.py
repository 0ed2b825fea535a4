"""One system on one dataset without DVC, through the same steps as the stages."""

import os
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import json_bytes, write_files
from secgauge.pipeline import steps
from secgauge.pipeline.scoring import Scorer
from secgauge.report.scoreboard import Scoreboard
from secgauge.runner.journal import EXPORT_SUFFIX
from secgauge.runner.session import Runner
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track

_SOMETIMES_WRITTEN = ("verdicts.parquet", EXPORT_SUFFIX, f"judge.{EXPORT_SUFFIX}")


def run(track: Track[Any], settings: TrackSettings, runner: Runner, out: Path) -> Scoreboard:
    _check_writable(out)
    (dataset,), (system,) = settings.datasets.values(), settings.systems.values()
    cases = steps.claimed(track, system, steps.prepare(track, dataset, settings), settings)
    if cases is None:
        raise steps.unclaimed(track, system.kind)
    # Its controls are graded now, so that cases that cannot be scored are never paid for.
    scorer = Scorer(track, cases, settings)
    predicted = steps.predict(track, system, cases, settings, runner)
    files = {
        "cases.parquet": track.cases.parquet(cases),
        "predictions.parquet": track.predictions.parquet(predicted.table),
        EXPORT_SUFFIX: predicted.responses,
    }
    verdicts = None
    if track.judging:
        judged = steps.judge(track, system, cases, predicted.table, settings, runner)
        verdicts = judged.table
        files["verdicts.parquet"] = track.judging.verdicts.parquet(verdicts)
        files[f"judge.{EXPORT_SUFFIX}"] = judged.responses
    score = scorer.score(predicted.table, verdicts)
    board = scorer.scoreboard(f"{track.name}: {dataset.path.name}", {system.kind: score})
    files |= score.files | {"report.md": board.markdown().encode()}
    files["metrics.json"] = json_bytes(score.values)
    write_files(out, {name: content for name, content in files.items() if content})
    # An earlier run's file must not pass for this one's, unless this run was made from it.
    inputs = {path.resolve() for path in settings.user_files()}
    for name in _SOMETIMES_WRITTEN:
        if not files.get(name) and (out / name).resolve() not in inputs:
            (out / name).unlink(missing_ok=True)
    return board


def _check_writable(out: Path) -> None:
    """Before anything is paid for."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise BadInput(f"--out: {nearest} is not a folder that can be written to; choose another")
