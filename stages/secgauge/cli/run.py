"""`secgauge run`."""

from pathlib import Path
from typing import Any

import click

from secgauge import tracks
from secgauge.cli.narration import narrated
from secgauge.cli.options import one_off_options, one_off_settings
from secgauge.cli.startup import load_numpy


@click.command()
@one_off_options(required=True)
@click.option("--out", required=True, metavar="DIR", type=Path, help="Where to put the results.")
@click.option("--baseline", metavar="KIND[:ARG]", help="A system to score too, and compare with.")
@narrated
def run(out: Path, **options: Any) -> None:
    """Score one system on one dataset, without DVC.

    \b
    secgauge run advisory --data all.zip --format osv --system openai:gpt-6.2-sol --out gpt
    secgauge run scanner --data secrets.jsonl --system sarif:gitleaks.sarif --out gitleaks
    """
    from secgauge.pipeline.freshness import replacing_results

    with replacing_results(out):
        settings = one_off_settings(**options)
        load_numpy()

        from secgauge.cli.progress import watch
        from secgauge.pipeline import oneoff
        from secgauge.pipeline.earlier_answers import runner_here
        from secgauge.pipeline.evaluation import Evaluation

        runner = runner_here(title=options["track"], watch=watch)
        board = oneoff.run(Evaluation(tracks.load(options["track"]), settings, runner), out)
    click.echo(board.markdown())
