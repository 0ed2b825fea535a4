"""Getting a system's probabilities for each side."""

import polars as pl

from secgauge.providers.settings import Asked, Recorded
from secgauge.runner.session import Runner
from secgauge.scanners import recordings
from secgauge.scanners.capture import Runnable
from secgauge.scanners.settings import Preset, Scanner
from secgauge.tracks.outputs import local_output
from secgauge.tracks.pairs import scanning
from secgauge.tracks.pairs.cases import sides
from secgauge.tracks.pairs.controls import shorter
from secgauge.tracks.pairs.elsewhere import made_elsewhere, read_answered
from secgauge.tracks.pairs.model import ask_model
from secgauge.tracks.pairs.settings import PairsSettings, Predictions, Shorter, System
from secgauge.tracks.track import Output


def predict(
    system: System, inputs: pl.DataFrame, settings: PairsSettings, runner: Runner
) -> Output:
    if isinstance(system, Shorter):
        return local_output(shorter(inputs), system.kind, "control")
    if isinstance(system, Predictions):
        return made_elsewhere(system, sides(inputs))
    if isinstance(system, Recorded) and (recording := recordings.read(system.path)):
        return scanning.replay(system, recording, sides(inputs))
    if isinstance(system, Asked):
        return ask_model(system, sides(inputs), runner)
    return scanning.scan(system, sides(inputs))


def check(system: Shorter | Predictions | Preset | Scanner) -> str:
    if isinstance(system, Shorter):
        return "needs nothing"
    if isinstance(system, Predictions):
        return f"{system.path} has {len(list(read_answered(system.path)))} sides"
    return f"version {Runnable(system).version()} is installed"
