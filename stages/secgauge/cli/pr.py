"""`secgauge pr`."""

import click

from secgauge.cli.narration import narrated
from secgauge.cli.startup import load_numpy
from secgauge.core.files import json_bytes
from secgauge.core.markdown import one_line


@click.command()
@click.argument("base", required=False)
@click.option("--md", is_flag=True, help="Print a pull-request comment.")
@click.option("--json", "as_json", is_flag=True, help="Print an object for each result.")
@click.option(
    "--pay-for-base",
    is_flag=True,
    help="Buy the base's answers to added and edited cases, which are otherwise set aside.",
)
@narrated
def pr(base: str | None, md: bool, as_json: bool, pay_for_base: bool) -> None:
    """Run the working tree and its base, compare them, and fail if a gate is missed.

    The base is the commit at which this branch left BASE, or else the main branch. Nothing has
    to be committed or run first.

    \b
    secgauge pr
    secgauge pr origin/develop --md
    """
    if md and as_json:
        raise click.UsageError("give --md or --json, not both")
    load_numpy()

    from secgauge.cli.progress import watch
    from secgauge.pipeline.pull_request import pull_request
    from secgauge.report.comment import comment, plain

    found = pull_request(base, pay_for_base, watch)
    sides = f"From {found.base} to the working tree"
    if as_json:
        click.echo(json_bytes([each.as_json() for each in found.comparisons]), nl=False)
        for notice in found.notices:
            label = "FAIL" if notice.failed else "note:"
            click.echo(f"{label} {one_line(notice.sentence)}", err=True)
    elif md:
        click.echo(comment(sides, found.comparisons, {}, found.notices))
    else:
        click.echo(plain(sides, found.comparisons, found.notices))
    if found.failure:
        raise found.failure
