"""`secgauge estimate`."""

from typing import Any

import click

from secgauge.cli.options import one_off_options, one_off_settings
from secgauge.core.markdown import Grid, one_line


@click.command()
@one_off_options(required=False)
def estimate(**options: Any) -> None:
    """Count the calls, tokens and cost of what is still to ask. Nothing is sent.

    Without --data and --system, it covers the models, auditors and model judges in params.yaml.
    """
    from secgauge import tracks
    from secgauge.pipeline.estimates import estimates
    from secgauge.pipeline.params import load_params

    track = options["track"]
    one_off = any(value for name, value in options.items() if name != "track")
    if one_off and not (track and options["data"] and options["system"]):
        raise click.UsageError("give TRACK, --data and --system together, or no options")
    if one_off:
        params = {track: one_off_settings(**options)}
    else:
        params = load_params([track] if track else tracks.TRACKS)
    found = list(estimates(params, locked=not one_off))
    if not found:
        click.echo("No system or judge calls a model, so there is nothing to pay for.")
        return
    header = ["stage", "stored", "calls", "input_tokens", "output_tokens", "output by", "cost_usd"]
    rows = []
    for name, it in found:
        calls = "unknown" if it.calls is None else it.calls
        tokens = [it.input_tokens, it.output_tokens, it.output_basis]
        rows.append([name, it.stored, calls, *tokens, it.cost_usd])
    click.echo(Grid(header, rows).render(one_line) + "\n")
    for name, it in found:
        for remark in it.remarks:
            click.echo(f"{name}: {remark}.")
    click.echo(
        "Input is taken at four bytes a token. A judge's calls are for every vote, and it "
        "stops sooner when they agree. A - is unknown; a model's cost needs its `price`."
    )
