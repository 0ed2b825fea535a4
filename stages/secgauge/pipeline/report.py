"""The report: Markdown, one HTML file and DVC's plots, from what each track's score stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.files import replace_folder, write_files
from secgauge.pipeline.layout import METRICS, REPORT
from secgauge.pipeline.revisions import Revision, Stored
from secgauge.report import html, plots
from secgauge.report.browser import Answers, browser

HTML = REPORT.with_suffix(".html").name

Board = dict[str, Any]


def report() -> None:
    """The last stage."""
    boards = write_report(Revision().results().values(), REPORT.parent)
    replace_folder(METRICS / "plots", plots.files(boards))


def write_report(results: Iterable[Stored], folder: Path) -> list[Board]:
    by_dataset = defaultdict(list)
    for stored in results:
        by_dataset[tracks.TRACKS.index(stored.track), stored.dataset].append(stored)
    groups = [by_dataset[key] for key in sorted(by_dataset)]
    boards = [group[0].board() for group in groups]
    markdown = "\n".join(["# Scores\n", *(board["markdown"] for board in boards)])
    page = html.page(boards, list(map(_cases, groups)))
    write_files(folder, {REPORT.name: markdown.encode(), HTML: page.encode()})
    return boards


def _cases(group: Sequence[Stored]) -> dict[str, Any] | None:
    if group[0].private:
        return None
    track = tracks.load(group[0].track)
    answers = {
        each.system: Answers(each.table("predictions").frame, each.table("grades").frame)
        for each in group
    }
    return browser(group[0].table("cases").frame, answers, track.display)
