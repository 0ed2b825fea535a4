"""Scanning all of a family's fixtures with one process, and proving that they were read."""

import json
import math
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from secgauge.core.archives import json_records
from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.status import Status
from secgauge.findings.sarif import FailedScan
from secgauge.runner.pool import pool
from secgauge.scanners.capture import Capture, NothingRead, Runnable
from secgauge.scanners.complaints import complaint
from secgauge.scanners.fixtures import Finding, Fixture
from secgauge.scanners.presets import ANY_FAMILY
from secgauge.scanners.reports import PARSERS, Report, locate
from secgauge.scanners.settings import Preset, Scanner


@dataclass(frozen=True)
class Scan:
    status: Status
    findings: Collection[Finding] = ()

    @classmethod
    def of(cls, findings: Collection[Finding], skipped: bool) -> "Scan":
        return cls(Status.SKIPPED if skipped and not findings else Status.OK, findings)


def scan(
    system: Preset | Scanner, fixtures: Collection[Fixture]
) -> tuple[dict[Fixture, Scan], str]:
    """Each fixture's scan, and the tool's part of a signature."""
    ordered = sorted(set(fixtures), key=lambda fixture: fixture.key)
    count = max(1, math.ceil(len(ordered) / system.shard_size))
    with pool(system) as workers:
        shards = workers.each(_scan_shard, [ordered[start::count] for start in range(count)])
    if len(versions := sorted({version for _, version in shards})) > 1:
        raise BadInput(f"the workers have {' and '.join(versions)}; install one of them on all")
    return {fixture: it for scans, _ in shards for fixture, it in scans.items()}, versions[0]


def _scan_shard(
    system: Preset | Scanner, fixtures: Collection[Fixture]
) -> tuple[dict[Fixture, Scan], str]:
    tool = Runnable(system)
    scans: dict[Fixture, Scan] = {}
    own_rules = isinstance(system, Preset) and system.config is None
    canaries = tool.recipe.canaries if own_rules else {}
    with TemporaryDirectory() as name, ThreadPoolExecutor(1) as aside:
        # Finding the version can take as long as the scan, which waits for it only under a pin.
        version = aside.submit(tool.signature)
        if system.version:
            version.result()
        scratch = Path(name).resolve()
        if isinstance(system, Preset) and system.database:
            first, *others = (scratch / folder for folder in tool.recipe.database_folders)
            _write_database(system.database, first)
            for other in others:
                shutil.copytree(first, other)
        for family in sorted({fixture.family for fixture in fixtures}):
            batch = {fixture for fixture in fixtures if fixture.family == family}
            canary = canaries.get(family) or canaries.get(ANY_FAMILY)
            scans |= _scan_family(tool, batch, canary, scratch)
    return scans, version.result()


def _scan_family(
    tool: Runnable, batch: set[Fixture], canary: str | None, scratch: Path
) -> dict[Fixture, Scan]:
    family = next(iter(batch)).family
    canaries = {each.path: Fixture(family, each.path, canary) for each in batch if canary}
    folder = scratch / digest(family)
    places = _lay_out(batch | set(canaries.values()), folder)
    capture = tool.capture(family, folder, scratch)
    report = _parse(tool, capture)
    found = defaultdict(set)
    for uri, finding in report.findings:
        place = locate(uri, places)
        if place is None:
            cause = f"a finding of {finding.rule!r} is in {uri or 'no file'!r}, which is no case"
            raise Incomplete(f"{tool.name} gave a report of an unknown shape ({cause})")
        found[places[place]].add(finding)
    if family in tool.recipe.checks_every_file:
        checked = report.checked
        # The user's configuration may leave a sound file with no rule to pass.
        if default := tool.without_config():
            checked = _parse(default, default.capture(family, folder, scratch)).checked
        report = replace(report, read=checked)
    skipped = _skipped(tool, report, capture.log, places)
    if report.failure and (not skipped or skipped >= batch):
        raise Incomplete(report.failure)
    skipped |= {each for each in batch if canary and not found[canaries[each.path]]}
    scans = {each: Scan.of(found[each], each in skipped) for each in batch}
    if all(each.status is Status.SKIPPED for each in scans.values()):
        names = ", ".join(sorted({each.path for each in batch})[:3])
        raise NothingRead(
            f"{tool.name} read none of the {family} cases; check that it takes {names}"
        )
    return scans


def _parse(tool: Runnable, capture: Capture) -> Report:
    try:
        return PARSERS[tool.recipe.report](capture)
    except FailedScan as error:
        raise Incomplete(str(error)) from None
    except (BadInput, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = error if isinstance(error, BadInput) else type(error).__name__
        said = complaint(capture.printed, capture.log)
        message = f"{tool.name} gave a report of an unknown shape ({cause}). {said}"
        raise Incomplete(message.strip()) from None


def _lay_out(fixtures: Iterable[Fixture], folder: Path) -> dict[str, Fixture]:
    """Neither a path nor the order of the paths follows the ids, which often tell the label."""
    ordered = sorted(fixtures, key=lambda fixture: fixture.key)
    places = {f"case-{number}/{each.path}": each for number, each in enumerate(ordered)}
    for place, fixture in places.items():
        path = folder / place
        path.parent.mkdir(parents=True)
        path.write_bytes(fixture.text.encode())
    return places


def _skipped(
    tool: Runnable, report: Report, log: str, places: Mapping[str, Fixture]
) -> set[Fixture]:
    def among(paths: Iterable[str]) -> set[Fixture]:
        return {places[place] for path in paths if (place := locate(path, places))}

    recipe = tool.recipe
    skipped = among(report.skipped) | among(re.findall(recipe.skips, log) if recipe.skips else ())
    read = re.findall(recipe.reads, log) if recipe.reads else report.read
    return skipped if read is None else skipped | (set(places.values()) - among(read))


def _write_database(records: Path, folder: Path) -> None:
    """osv-scanner's offline database: an archive of OSV records for each ecosystem."""
    archives: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for where, record in json_records(records):
        try:
            names = (
                each["package"]["ecosystem"] for each in record["affected"] if "package" in each
            )
            for ecosystem in {re.split(r"[:/]", name)[0].strip(".") for name in names}:
                archives[ecosystem][f"{digest(record['id'])}.json"] = json.dumps(record)
        except (KeyError, TypeError):
            raise BadInput(f"{where}: no OSV record with `id` and `affected`; remove it") from None
    folder.mkdir()
    for ecosystem, members in archives.items():
        (folder / ecosystem).mkdir(exist_ok=True)
        with zipfile.ZipFile(folder / ecosystem / "all.zip", "w") as archive:
            for name, text in members.items():
                archive.writestr(name, text)
