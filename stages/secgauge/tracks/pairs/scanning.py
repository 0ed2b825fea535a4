"""A scanner as a system: a side scores 1 if its method has any finding, and 0 if not."""

from collections.abc import Sequence
from dataclasses import replace

from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.providers.settings import Recorded
from secgauge.runner.journal import Export
from secgauge.scanners import batch, recordings
from secgauge.scanners.fixtures import Fixture
from secgauge.scanners.settings import Preset, Scanner
from secgauge.tracks.outputs import local_output, recorded_output
from secgauge.tracks.pairs.cases import PREDICTIONS, Side, answers
from secgauge.tracks.pairs.languages import SUFFIXES
from secgauge.tracks.pairs.questions import OVERALL
from secgauge.tracks.track import Output


def _head(side: Side) -> str:
    """What stands above the method, so that it parses and its names resolve."""
    lines = list(side.state["imports"])
    language, source = side.state["language"], side.state["source"]
    # Taking the indent off would break a method that has a string or a comment at the margin.
    if language == "python" and source.lstrip("\r\n")[0] in " \t":
        lines.append("class Enclosing:")
    if language == "php" and "<?php" not in source:
        lines.insert(0, "<?php")
    return "".join(f"{line}\n" for line in lines)


def _fixture(side: Side) -> Fixture:
    """Under a neutral name, since scanners pass over paths that look like tests."""
    language = side.state["language"]
    suffix = SUFFIXES[language][0] if language in SUFFIXES else ".txt"
    return Fixture(side.domain, f"method{suffix}", f"{_head(side)}{side.state['source']}\n")


def _row(side: Side, scan: batch.Scan) -> Row:
    above = _head(side).count("\n")
    rules = sorted({each.rule for each in scan.findings if not each.line or each.line > above})
    found = {OVERALL[side.domain]: float(bool(rules))} if scan.status is Status.OK else {}
    said = {"answers": answers(found), "answer": ", ".join(rules) or None, "basis": "findings"}
    return side.place | {"repeat": 0, "status": scan.status} | said


def scan(system: Preset | Scanner, sides: Sequence[Side]) -> Output:
    fixtures = list(map(_fixture, sides))
    scans, version = batch.scan(system, fixtures)
    rows = [_row(side, scans[each]) for side, each in zip(sides, fixtures, strict=True)]
    output = local_output(PREDICTIONS.frame(rows), version)
    return replace(output, responses=recordings.export(system.kind, version, scans))


def replay(system: Recorded, recording: Export, sides: Sequence[Side]) -> Output:
    rows = [_row(side, recordings.replay(recording, _fixture(side), system.path)) for side in sides]
    return recorded_output(PREDICTIONS.frame(rows), system, recording.identity["version"])
