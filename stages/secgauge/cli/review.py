"""`secgauge review`."""

from collections.abc import Sequence
from pathlib import Path

import click

from secgauge.cli.narration import narrated
from secgauge.cli.options import assign, parse_kind
from secgauge.core.markdown import Grid, one_line


@click.command()
@click.argument("data", metavar="PAIRS", type=Path)
@click.option("--judge", required=True, metavar="KIND:MODEL", help="The model that decides.")
@click.option("--out", required=True, metavar="FILE", type=Path, help="The reviews to add to.")
@click.option(
    "--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Any setting of the model."
)
@narrated
def review(data: Path, judge: str, out: Path, assignments: Sequence[str]) -> None:
    """Have a model decide unreviewed pairs. Scores that rest on it are marked.

    \b
    secgauge review fixes.jsonl --judge openai:gpt-5 --out reviews.csv
    secgauge run pairs --data fixes.jsonl --set reviews=reviews.csv --system bandit --out bandit
    """
    from secgauge.cli.progress import watch
    from secgauge.core.validation import validate
    from secgauge.mining import judging
    from secgauge.pipeline.earlier_answers import runner_here

    kind, values = parse_kind("--judge", judge, judging.MODELS)
    for assignment in assignments:
        assign(assignment.removeprefix("judge."), [(kind, values)])
    runner = runner_here(title="review", watch=watch)
    outcome = judging.review(data, out, validate(kind, values, "--set"), runner)
    rows = [[result, count] for result, count in outcome.counts.items() if count]
    click.echo(Grid(["unreviewed pairs", "count"], rows).render(one_line) + "\n")
    if outcome.cost_usd is not None:
        click.echo(f"These answers cost ${outcome.cost_usd:.4f} when they were bought.")
    click.echo(one_line(f"The verdicts are in {out}. Give it as the dataset's `reviews`."))
