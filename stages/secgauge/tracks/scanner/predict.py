"""Getting a system's findings on each fixture."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

import polars as pl

from secgauge.findings.sarif import read_sarif
from secgauge.providers.settings import Asked, Recorded
from secgauge.runner.session import Runner
from secgauge.scanners import batch, recordings
from secgauge.scanners.capture import Runnable
from secgauge.scanners.fixtures import Fixture
from secgauge.scanners.presets import ANY_FAMILY, PRESETS
from secgauge.scanners.reports import tool_name
from secgauge.scanners.settings import Preset, Scanner
from secgauge.tracks.outputs import local_output, recorded_output
from secgauge.tracks.scanner.cases import PREDICTIONS
from secgauge.tracks.scanner.importers import family_named
from secgauge.tracks.scanner.model import ask_model
from secgauge.tracks.scanner.reported import reported
from secgauge.tracks.scanner.settings import (
    Sarif,
    ScannerSettings,
    System,
    built_in,
)
from secgauge.tracks.scanner.vocabulary import about_report
from secgauge.tracks.track import Output


def claims(system: System, settings: ScannerSettings) -> Collection[str] | None:
    """The families that a system says it scans; None for all."""
    if isinstance(system, Recorded) and (recording := recordings.read(system.path)):
        return list(recording.identity["families"])
    if isinstance(system, Asked):
        return None
    if system.claims:
        return system.claims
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
    fixtures = {}
    for case_id, name, filename, text in inputs.iter_rows():
        family = family_named(name, settings)
        path = PurePosixPath(family.folder, filename or family.filename)
        fixtures[case_id] = Fixture(name, str(path), text)
    if isinstance(system, Sarif):
        sarif = read_sarif(system.path)
        output = recorded_output(predictions(reported(system, sarif, fixtures)), system)
        about = {**output.table.about, **about_report(system.path, sarif)}
        return replace(output, table=replace(output.table, about=about))
    if isinstance(system, Recorded) and (recording := recordings.read(system.path)):
        replayed = {
            k: recordings.replay(recording, each, system.path) for k, each in fixtures.items()
        }
        return recorded_output(predictions(replayed), system, recording.identity["version"])
    if isinstance(system, Asked):
        return ask_model(system, fixtures, settings, runner)
    scans, version = batch.scan(system, fixtures.values())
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
