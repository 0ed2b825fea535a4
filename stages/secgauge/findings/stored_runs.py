"""Finding each case's stored reports by a pattern, with several runs of one agent as repeats."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from glob import escape
from pathlib import Path

from pydantic import NonNegativeFloat

from secgauge.core.files import files_in, read_text
from secgauge.core.records import Record, read_document
from secgauge.findings.audits import parse_report
from secgauge.findings.finding import Report

CASE = "{case}"
_COSTS = ".metrics.json"


class _Costs(Record):
    cost_usd: NonNegativeFloat | None = None


def matching_files(folder: Path, pattern: str, case: str | None = None) -> list[Path]:
    """The reports and cost files of one case, or of all. A folder stands for those in it."""
    found = folder.glob(pattern.replace(CASE, escape(case) if case else "*"))
    reports = {file for path in found for file in files_in(path, ".json", ".sarif")}
    return sorted(reports | set(filter(Path.is_file, map(_costs_file, reports))))


def _costs_file(report: Path) -> Path:
    return report if report.name.endswith(_COSTS) else report.with_name(report.stem + _COSTS)


def stored_runs(folder: Path, pattern: str, cases: Iterable[str]) -> dict[str, list[Report]]:
    """For each case, a report for each run. That of a run which left none is `unrecorded`."""
    runs: dict[str, dict[str, list[Path]]] = {}
    for case in cases:
        runs[case] = defaultdict(list)
        for file in matching_files(folder, pattern, case):
            run = _costs_file(file).relative_to(folder).as_posix().replace(case, CASE)
            runs[case][run].append(file)
    most = max(map(len, runs.values()))
    names = sorted({run for each in runs.values() for run in each})
    reports = {}
    for case, each in runs.items():
        # Runs line up by name where the names are shared, so that run 3 is the same repeat in all.
        files = [each[run] for run in names] if len(names) == most else list(each.values())
        reports[case] = [_run(it) for it in files + [[]] * (max(most, 1) - len(files))]
    return reports


def _run(files: list[Path]) -> Report:
    report, cost = Report(), None if files else 0.0
    for file in files:
        if file.name.endswith(_COSTS):
            cost = read_document(file, _Costs).cost_usd
        else:
            report = parse_report(read_text(file), str(file))
    return report if cost is None else replace(report, cost_usd=cost)
