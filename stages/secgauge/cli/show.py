"""`secgauge show`."""

import json
import textwrap
from typing import Any

import click

from secgauge.core.markdown import Grid, one_line, printable
from secgauge.core.markdown import show as as_text

_CELL = 48


@click.command()
@click.argument("source")
@click.argument("case", required=False)
@click.option("--limit", default=20, type=click.IntRange(0), help="Rows to list; 0 for all.")
@click.option("--against", metavar="SOURCE", help="List only the cases where this one did better.")
def show(source: str, case: str | None, limit: int, against: str | None) -> None:
    """List the cases that a system got wrong, worst first, or print one case in full.

    SOURCE is a folder that `secgauge run` wrote, or a system in params.yaml: SYSTEM, or
    TRACK/DATASET/SYSTEM where that is ambiguous.

    \b
    secgauge show keywords
    secgauge show keywords adv-017
    secgauge show gitleaks --against detect-secrets
    """
    from secgauge.pipeline.results import open_results

    results = open_results(source)
    if case is not None:
        for heading, row in results.case(case):
            click.echo(f"== {heading}")
            for key, value in row.items():
                if value not in (None, []):
                    click.echo(f"{key}:{_block(value)}")
            click.echo()
        return
    wrong = results.wrong(open_results(against, results) if against else None)
    rows = [[_cell(value) for value in row] for row in wrong.head(limit or len(wrong)).iter_rows()]
    if rows:
        click.echo(Grid(wrong.columns, rows).render(one_line) + "\n")
    more = "; --limit 0 lists all" if len(rows) < len(wrong) else ""
    click.echo(f"{len(wrong)} wrong or unanswered{more}.")


def _cell(value: object) -> str:
    text = as_text(value)
    return text if len(text) <= _CELL else f"{text[: _CELL - 3]}..."


def _block(value: Any) -> str:
    if isinstance(value, list):
        value = "\n".join(
            json.dumps(item, ensure_ascii=False) if isinstance(item, dict) else item
            for item in value
        )
    text = printable(str(value))
    return "\n" + textwrap.indent(text, "    ") if "\n" in text else f" {text}"
