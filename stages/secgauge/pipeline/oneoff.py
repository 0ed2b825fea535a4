"""One system on one dataset without DVC, through the same steps as the stages."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from secgauge.core.files import json_bytes, read_text, write_files
from secgauge.core.tables import Table
from secgauge.pipeline import preflight, steps
from secgauge.pipeline.boards import Boards
from secgauge.pipeline.layout import BOARD
from secgauge.pipeline.scoring import Score, Scorer
from secgauge.report.scoreboard import Scoreboard
from secgauge.runner.journal import EXPORT_SUFFIX
from secgauge.runner.work import Runner
from secgauge.systems.system import System
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track

_WRITTEN = ".written.json"


def run(track: Track[Any], settings: TrackSettings, runner: Runner, out: Path) -> Scoreboard:
    """A baseline's files go to a folder of their own in `out`, which `diff` and `show` can open."""
    (dataset,), system = settings.datasets.values(), settings.systems["it"]
    cases = steps.claimed(track, system, steps.prepare(track, dataset, settings), settings)
    if cases is None:
        raise steps.unclaimed(track, system.kind)
    # Its controls are graded now, so that cases that cannot be scored are never paid for.
    scorer = Scorer(track, cases, settings)
    systems = {system.kind if key == "it" else key: each for key, each in settings.systems.items()}
    runner = preflight.for_run(track, settings, cases, runner, out)
    # A system that costs nothing goes first, so that its failure comes before any payment.
    free_first = sorted(systems, key=lambda name: systems[name].paid)
    made = {
        name: _score(track, systems[name], cases, scorer, settings, runner) for name in free_first
    }
    scores = {name: score for name, (score, _, _) in made.items()}
    frames = {name: frame for name, (_, frame, _) in made.items()}
    boards = Boards(track, settings, dataset.path.name, cases.frame, frames, scores)
    board = boards.completed(scorer.scoreboard(f"{track.name}: {dataset.path.name}", scores))
    files: dict[str, bytes] = {"report.md": board.markdown().encode()}
    for name, (score, _, own) in made.items():
        own |= score.files | boards.pages(name)
        own |= {
            BOARD: boards.stored(board, own=name, private=dataset.private),
            "metrics.json": json_bytes(score.values),
        }
        folder = f"{name}/" if name == settings.baseline else ""
        files |= {folder + file: content for file, content in own.items() if content}
    earlier = json.loads(read_text(out / _WRITTEN)) if (out / _WRITTEN).exists() else []
    write_files(out, files | {_WRITTEN: json_bytes(sorted(files))})
    # An earlier run's file must not pass for this one's, unless this run was made from it.
    inputs = {path.resolve() for path in settings.user_files()}
    for path in (out / name for name in (*earlier, "report.html") if name not in files):
        if path.resolve() not in inputs and path.resolve().is_relative_to(out.resolve()):
            path.unlink(missing_ok=True)
    return board


def _score(
    track: Track[Any],
    system: System,
    cases: Table,
    scorer: Scorer,
    settings: TrackSettings,
    runner: Runner,
) -> tuple[Score, pl.DataFrame, dict[str, bytes | None]]:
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
    return scorer.score(predicted.table, verdicts), predicted.table.frame, files
