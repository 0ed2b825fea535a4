"""`secgauge sweep`."""

from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from secgauge import tracks
from secgauge.cli.narration import narrated
from secgauge.cli.options import JUDGE, SET
from secgauge.cli.startup import load_numpy
from secgauge.core.errors import BadInput
from secgauge.core.files import json_bytes, write_files

if TYPE_CHECKING:
    from collections.abc import Sequence

    from secgauge.cli.variants import Start
    from secgauge.core.settings import Kind
    from secgauge.sweep.running import Variant


def _finite(_: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not isfinite(value):
        raise click.BadParameter("should be a number", param=option)
    return value


_DOLLARS: dict[str, Any] = {"type": click.FloatRange(0), "metavar": "USD", "callback": _finite}


@click.command()
@click.argument("track", type=click.Choice(tracks.TRACKS))
@click.option("--data", metavar="PATH", help="The dataset, if the system is not in params.yaml.")
@click.option("--format", metavar="NAME", help="Its format, if not our own JSONL or CSV.")
@click.option("--dataset", metavar="NAME", help="Without --data: a dataset in params.yaml.")
@click.option(
    "--system", metavar="KIND[:ARG]", required=True, help="What to vary; without --data, its name."
)
@click.option("--baseline", metavar="KIND[:ARG]", help="Another system to take as the incumbent.")
@JUDGE
@SET
@click.option(
    "--vary", metavar="KEY=A,B", multiple=True, help="A setting's values, the incumbent's first."
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=1 / 3,
    callback=_finite,
    metavar="SHARE",
    help="The share of the clusters kept for the verdict; a third unless given.",
)
@click.option("--seed", default=0, metavar="N", help="Draws the holdout and the order of cases.")
@click.option("--budget", help="The most that this run may spend in all.", **_DOLLARS)
@click.option("--max-cost-per-case", help="Rule out a variant that costs more.", **_DOLLARS)
@click.option("--estimate", "only_estimate", is_flag=True, help="Stop after the estimate.")
@click.option("--out", metavar="DIR", type=Path, help="Also write sweep.md and sweep.json there.")
@click.option("--json", "as_json", is_flag=True, help="Print one object.")
@narrated
def sweep(
    vary: tuple[str, ...],
    holdout: float,
    seed: int,
    budget: float | None,
    max_cost_per_case: float | None,
    only_estimate: bool,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Choose among variants of a system, without paying for every case of every one.

    The variants race on a working part of the cases, and the losers are dropped early. The winner
    and the incumbent, which is the first variant, are then compared on a holdout.

    \b
    secgauge sweep advisory --data all.jsonl --system ollama:llama3.2 --vary prompt=a.jinja,b.jinja
    secgauge sweep advisory --system triage --vary model=small,large --vary temperature=0,0.7
    """
    load_numpy()

    from secgauge.cli.progress import watch
    from secgauge.cli.variants import is_unpriced, parse_vary
    from secgauge.pipeline.earlier_answers import runner_here
    from secgauge.providers.settings import Model
    from secgauge.runner.budget import Spending
    from secgauge.sweep.estimating import forecast
    from secgauge.sweep.running import Sweep
    from secgauge.sweep.summary import Summary, estimate_text

    start = _start(**options)
    choices = start.choices(parse_vary(vary))
    variants = [start.variant(choice, budget) for choice in choices]
    own_budgets = [dict(kind).get("budget_usd") for kind in _paid(variants)]
    if budget is None and (given := [it for it in own_budgets if it is not None]):
        budget = min(given)
        variants = [start.variant(choice, budget) for choice in choices]
    # A model keeps to its `budget_usd`, and a program to the cap. All draw on one account.
    has_program = any(not isinstance(it, Model) or is_unpriced(it) for it in _paid(variants))
    spending = Spending(cap=budget if has_program else None, limit_name="the sweep's budget")
    runner = runner_here(watch=watch, spending=spending)
    it = Sweep(tracks.load(start.track), variants, runner, holdout, seed, max_cost_per_case)
    expected = forecast(it)
    click.echo(estimate_text(it, expected), err=as_json or not only_estimate)
    if only_estimate:
        if as_json:
            click.echo(json_bytes(asdict(expected)), nl=False)
        return
    outcome = it.run()
    summary = Summary(it, outcome, start.entry(choices[outcome.winner]))
    files = {"sweep.md": summary.markdown().encode(), "sweep.json": json_bytes(summary.as_json())}
    click.echo(files["sweep.json" if as_json else "sweep.md"], nl=False)
    if out:
        write_files(out, files)


def _start(track: str, data: str | None, dataset: str | None, **options: Any) -> "Start":
    from secgauge.cli.variants import Start

    if data and dataset:
        raise BadInput("give --data or --dataset, not both")
    if data:
        return Start.of_options(track, data, **options)
    for option in ("format", "baseline"):
        if options.pop(option):
            raise BadInput(f"--{option}: goes with --data; give that, or leave this out")
    return Start.of_workspace(track, options.pop("system"), dataset, **options)


def _paid(variants: "Sequence[Variant]") -> "list[Kind]":
    """The variants' systems and judges that cost money."""
    kinds: list[Kind | None] = []
    for variant in variants:
        (system,) = variant.settings.systems.values()
        kinds += [system, variant.settings.judge_of(system)]
    return [kind for kind in kinds if kind and kind.costs_money()]
