"""`secgauge calibrate`."""

from pathlib import Path
from typing import Any

import click

from secgauge import tracks
from secgauge.cli.options import one_off_options, one_off_settings
from secgauge.core.files import json_bytes
from secgauge.core.markdown import Grid, one_line


@click.command()
@one_off_options(required=False)
@click.option("--labels", required=True, metavar="FILE", type=Path, help="The right verdicts.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
def calibrate(labels: Path, as_json: bool, **options: Any) -> None:
    """Measure a judge against labelled verdicts: its sensitivity, specificity and kappa.

    \b
    secgauge calibrate contest --data contests.jsonl --system findings:audits \\
        --judge openai:gpt-6.2-sol --labels labels.jsonl
    """
    if not (options["track"] and options["data"]):
        raise click.UsageError("give TRACK and --data")
    settings = one_off_settings(**options | {"system": options["system"] or "mock"})

    from secgauge.cli.progress import watch
    from secgauge.pipeline import oneoff
    from secgauge.pipeline.earlier_answers import runner_here
    from secgauge.pipeline.evaluation import Evaluation

    track, runner = tracks.load(options["track"]), runner_here(title="judge", watch=watch)
    values = oneoff.calibrate(Evaluation(track, settings, runner), labels, bool(options["system"]))
    if as_json:
        click.echo(json_bytes(values), nl=False)
        return
    rows = [
        [name, value, values.get(f"{name}_ci_low"), values.get(f"{name}_ci_high")]
        for name, value in values.items()
        if "_ci_" not in name
    ]
    click.echo(Grid(["measure", "value", "95% from", "to"], rows).render(one_line))
