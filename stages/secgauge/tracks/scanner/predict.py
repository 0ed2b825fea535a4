"""Getting a system's findings on each fixture."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl

from secgauge.core.digest import digest, short
from secgauge.core.sarif import read_sarif
from secgauge.providers.settings import Asked, Recorded
from secgauge.runner.session import Runner
from secgauge.tracks.outputs import local_output, recorded_output
from secgauge.tracks.scanner import batch, recordings
from secgauge.tracks.scanner.capture import Runnable
from secgauge.tracks.scanner.cases import PREDICTIONS, Fixture
from secgauge.tracks.scanner.importers import family_named
from secgauge.tracks.scanner.model import ask_model
from secgauge.tracks.scanner.presets import ANY_FAMILY, PRESETS
from secgauge.tracks.scanner.reports import tool_name
from secgauge.tracks.scanner.settings import (
    Preset,
    Sarif,
    Scanner,
    ScannerSettings,
    System,
    built_in,
)
from secgauge.tracks.track import Output


def claims(system: System, settings: ScannerSettings) -> Collection[str] | None:
    """The families that a system says it scans; None for all."""
    if isinstance(system, Recorded) and (recording := recordings.read(system.path)):
        return list(recording.identity["families"])
    if isinstance(system, Asked):
        return None
    if system.families:
        return system.families
    tools = (
        map(tool_name, read_sarif(system.path).tools)
        if isinstance(system, Sarif)
        else [system.kind]
    )
    families: set[str] = set()
    for tool in tools:
        if tool not in PRESETS:
            return None
        families |= PRESETS[tool].commands.keys()
    # A scanner of source code has nothing to say of the built-in families.
    own = settings.families.keys() - built_in("families").keys() if ANY_FAMILY in families else ()
    return (families - {ANY_FAMILY}) | set(own)


def predict(
    system: System, inputs: pl.DataFrame, settings: ScannerSettings, runner: Runner
) -> Output:
    fixtures = {
        case_id: Fixture.of(family, family_named(family, settings), filename, text)
        for case_id, family, filename, text in inputs.iter_rows()
    }
    if isinstance(system, Sarif):
        return recorded_output(predictions(recordings.reported(system, fixtures.keys())), system)
    if isinstance(system, Recorded) and (recording := recordings.read(system.path)):
        replayed = {
            k: recordings.replay(recording, each, system.path) for k, each in fixtures.items()
        }
        return recorded_output(predictions(replayed), system, recording.identity["version"])
    if isinstance(system, Asked):
        return ask_model(system, fixtures, settings, runner)
    scans, version = batch.scan(system, fixtures.values())
    version = f"{system.kind}@{version}"
    if setup := system.fingerprint("config", "database", "command", "files"):
        version += f"+{short(digest(setup))}"
    output = local_output(predictions({k: scans[each] for k, each in fixtures.items()}), version)
    return replace(output, responses=recordings.export(system.kind, version, scans))


def predictions(scans: Mapping[str, batch.Scan]) -> pl.DataFrame:
    return PREDICTIONS.frame(
        [
            {
                "case_id": k,
                "repeat": 0,
                "status": scan.status,
                "findings": recordings.rows(scan.findings),
            }
            for k, scan in scans.items()
        ]
    )


def check(system: Preset | Scanner | Sarif) -> str:
    if isinstance(system, Sarif):
        return f"{system.path} has {len(read_sarif(system.path).findings)} findings"
    return f"version {Runnable(system).version()} is installed"
