"""`secgauge doctor`."""

import click

from secgauge.core.errors import BadInput
from secgauge.core.markdown import one_line


@click.command()
def doctor() -> None:
    """Check the key, endpoint and tool of each system and judge in params.yaml, at no cost."""
    from secgauge.pipeline.checkup import checkup
    from secgauge.pipeline.params import load_params

    failed = 0
    for name, passed, finding in checkup(load_params()):
        click.echo(f"{'ok  ' if passed else 'FAIL'} {name}: {one_line(finding)}")
        failed += not passed
    if failed:
        raise BadInput(f"{failed} of the checks failed; see the remedies above")
