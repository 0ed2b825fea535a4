"""`secgauge diff`."""

import click

from secgauge.core.files import json_bytes


@click.command()
@click.argument("base", default="HEAD")
@click.argument("head", required=False)
@click.option("--md", is_flag=True, help="Print a pull-request comment.")
@click.option("--json", "as_json", is_flag=True, help="Print an object for each result.")
def diff(base: str, head: str | None, md: bool, as_json: bool) -> None:
    """Say whether HEAD is better or worse than BASE, why, and on which cases.

    They are two git revisions or `dvc exp` names, two folders that `secgauge run` wrote, or two
    systems in params.yaml. BASE is the last commit unless given, and HEAD the workspace.

    \b
    secgauge diff main
    secgauge diff main my-branch --md
    secgauge diff detect-secrets gitleaks
    """
    if md and as_json:
        raise click.UsageError("give --md or --json, not both")
    from secgauge.pipeline import diffing
    from secgauge.pipeline.dvc_diffs import dvc_diffs
    from secgauge.report.comment import comment, plain

    found = diffing.diff(base, head, test_unchanged=as_json)
    sides = f"From {found.base} to {found.head}"
    if as_json:
        click.echo(json_bytes([each.as_json() for each in found.comparisons]), nl=False)
    elif md:
        folded = dvc_diffs(*found.revisions) if found.revisions else {}
        click.echo(comment(sides, found.comparisons, folded))
    else:
        click.echo(plain(sides, found.comparisons))
