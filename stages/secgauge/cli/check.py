"""`secgauge check`."""

import click

from secgauge.core.errors import GateFailed
from secgauge.core.markdown import one_line


@click.command()
@click.option(
    "--base",
    metavar="REVISION",
    help="Where gates come from and what they compare with; by default, where this branch began.",
)
def check(base: str | None) -> None:
    """The CI gate. Fails if a true rerun differs from what is committed, or a gate is missed.

    It runs `dvc repro --force`, with models answered from stored responses alone, and leaves the
    result in the workspace.
    """
    from secgauge.pipeline.drift import Committed, rerun
    from secgauge.pipeline.gates import hold_gates
    from secgauge.pipeline.params import load_params

    params, committed = load_params(), Committed()
    if cause := rerun():
        raise GateFailed(f"the pipeline cannot be rerun: {cause}")
    drift, missed = list(committed.drift(params)), []
    notices, gates = hold_gates(params, base)
    for notice in notices:
        if notice.failed:
            missed.append(notice.sentence)
        else:
            click.echo(f"note: {one_line(notice.sentence)}")
    for sentence in (*drift, *missed):
        click.echo(f"FAIL {one_line(sentence)}")
    if drift or missed:
        remedy = "; if the differences are meant, commit dvc.lock and metrics/" if drift else ""
        raise GateFailed(f"the check failed{remedy}")
    click.echo(f"A rerun gives the committed lock and metrics. Gates: {gates}, none missed.")
