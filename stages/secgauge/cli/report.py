"""`secgauge report`."""

import textwrap
from pathlib import Path

import click

from secgauge.core.errors import BadInput
from secgauge.core.markdown import Grid, one_line
from secgauge.core.provenance import read_marks


@click.command()
@click.argument("run", type=Path, required=False)
@click.option("--out", metavar="DIR", type=Path, help="Where to put report.md and report.html.")
def report(run: Path | None, out: Path | None) -> None:
    """Write the report, as Markdown and as one HTML file, and print a short scoreboard.

    It covers the workspace, or RUN, a folder that `secgauge run` wrote.

    \b
    secgauge report
    secgauge report gpt
    """
    from secgauge.pipeline.freshness import refuse_stale
    from secgauge.pipeline.layout import REPORT
    from secgauge.pipeline.report import HTML, write_report
    from secgauge.pipeline.revisions import Revision, run_folder

    if run is None:
        refuse_stale()
        results = list(Revision().results().values())
    elif stored := run_folder(run):
        results = [stored]
    else:
        raise BadInput(f"{run} has no results; name a folder that `secgauge run` wrote")
    out = out or run or REPORT.parent
    rows = [
        [
            board["title"],
            rank,
            system,
            board["scores"]["title"],
            value,
            interval,
            textwrap.shorten(", ".join(map(str, read_marks(marks))), 44, placeholder=" ..."),
        ]
        for board in write_report(results, out)
        for rank, system, value, interval, *_, marks in board["table"]["rows"][: -board["controls"]]
    ]
    header = ["dataset", "rank", "system", "metric", "value", "95% interval", "marks"]
    click.echo(f"{Grid(header, rows).render(one_line)}\n\nThe report is {out / HTML}.")
