"""`secgauge stage`, the commands of dvc.yaml."""

import os

import click

from secgauge import tracks
from secgauge.cli.narration import narrated
from secgauge.cli.startup import load_numpy
from secgauge.core.errors import BadInput

_VERBS = ("prepare", "predict", "judge", "score")
_track = click.argument("track", type=click.Choice(tracks.TRACKS))
_pay_again = click.option(
    "--pay-again",
    is_flag=True,
    envvar="SECGAUGE_PAY_AGAIN",
    help="Call the model even if earlier responses cannot be fetched.",
)


def _run(verb: str, track: str, name: str = "", pay_again: bool = False) -> None:
    load_numpy()

    from secgauge.cli.progress import watch
    from secgauge.pipeline import stages
    from secgauge.pipeline.earlier_answers import runner_here
    from secgauge.pipeline.evaluation import Evaluation
    from secgauge.pipeline.params import load_params

    forbid = None
    if os.environ.get("SECGAUGE_NO_CALLS"):
        forbid = BadInput("some answers are not stored, and a check buys none; run `dvc repro`")
    runner = runner_here(pay_again, watch=watch, forbid=forbid)
    earlier = _VERBS[: _VERBS.index(verb)]
    evaluation = Evaluation(tracks.load(track), load_params([track])[track], runner, earlier)
    if verb == "prepare":
        stages.prepare(evaluation, name)
    elif verb == "score":
        stages.score(evaluation)
    else:
        stages.answer(evaluation, verb, name, pay_again)


@click.group()
def stage() -> None:
    """Run one stage. `dvc repro` calls these."""


@stage.command()
def locate() -> None:
    """Link to the installed secgauge, so that DVC notices an upgrade."""
    from secgauge.pipeline.installed import link

    link()


@stage.command()
def plan() -> None:
    """Check params.yaml and fingerprint the other stages."""
    from secgauge.pipeline.plan import plan

    plan()


@stage.command()
@_track
@click.argument("dataset")
def prepare(track: str, dataset: str) -> None:
    """Turn a raw dataset into cases."""
    _run("prepare", track, dataset)


@stage.command()
@_track
@click.argument("system")
@_pay_again
@narrated
def predict(track: str, system: str, pay_again: bool) -> None:
    """Get a system's answers."""
    _run("predict", track, system, pay_again)


@stage.command()
@_track
@click.argument("system")
@_pay_again
@narrated
def judge(track: str, system: str, pay_again: bool) -> None:
    """Get the judge's verdicts on a system's answers."""
    _run("judge", track, system, pay_again)


@stage.command()
@_track
def score(track: str) -> None:
    """Grade a track's systems and write their metrics."""
    from secgauge.pipeline import layout

    if layout.is_unused(track):
        layout.write_score(track, {}, {}, {})
    else:
        _run("score", track)


@stage.command()
def report() -> None:
    """Write the report."""
    from secgauge.pipeline.report import report

    report()
