"""Trying a judge on labelled answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from secgauge.core.errors import BadInput
from secgauge.judge import calibration
from secgauge.pipeline import steps
from secgauge.runner.work import Runner
from secgauge.tracks.measuring import DECIMALS
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track


def calibrate(
    track: Track[Any], settings: TrackSettings, labels: Path, system_named: bool, runner: Runner
) -> Mapping[str, float | None]:
    if track.judging is None:
        raise BadInput(f"the {track.name} track has no judge to calibrate; choose another")
    (dataset,), (system,) = settings.datasets.values(), settings.systems.values()
    cases = steps.prepare(track, dataset, settings)

    def predictions() -> pl.DataFrame:
        if not system_named:
            raise BadInput("--system: missing; name the system whose answers were labelled")
        return steps.predict(track, system, cases, settings, runner).table.frame

    judge = settings.judge_of(system)
    assert judge
    empty = track.judging(cases.frame, track.predictions.frame([]), settings, runner)
    values = calibration.calibrate(judge, *empty.labelled(labels, predictions))
    return {key: value and round(value, DECIMALS) for key, value in values.items()}
