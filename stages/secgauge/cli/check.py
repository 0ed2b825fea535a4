"""`secgauge check`."""

import click

from secgauge.core.errors import GateFailed
from secgauge.report.markdown import one_line


@click.command()
def check() -> None:
    """The CI gate. Fails if a true rerun differs from what is committed, or a gate is missed.

    It runs `dvc repro --force`, with models answered from stored responses alone, and leaves the
    result in the workspace.
    """
    from secgauge.pipeline.drift import Committed, rerun
    from secgauge.pipeline.gates import missed_gates
    from secgauge.pipeline.params import load_params

    params, committed = load_params(), Committed()
    if cause := rerun():
        raise GateFailed(f"the pipeline cannot be rerun: {cause}")
    drift, missed = list(committed.drift(params)), list(missed_gates(params))
    for sentence in (*drift, *missed):
        click.echo(f"FAIL {one_line(sentence)}")
    if drift or missed:
        remedy = "; if the differences are meant, commit dvc.lock and metrics/" if drift else ""
        raise GateFailed(f"the check failed{remedy}")
    gates = sum(len(settings.gates) for settings in params.values())
    click.echo(f"A rerun gives the committed lock and metrics. Gates met: {gates}.")
