"""`secgauge list`."""

import click

from secgauge import tracks
from secgauge.cli.options import one_off_settings
from secgauge.core.markdown import Grid, one_line


@click.command("list")
@click.argument("track", type=click.Choice(tracks.TRACKS))
@click.option("--data", metavar="PATH", help="A dataset, in place of those in params.yaml.")
@click.option("--format", metavar="NAME", help="Its format, if not our own JSONL or CSV.")
def groups(track: str, data: str | None, format: str | None) -> None:
    """List a track's contests, families or other groups of cases, which `only` chooses from.

    \b
    secgauge list contest --data scabench --format scabench
    """
    from secgauge.pipeline import steps
    from secgauge.pipeline.params import load_params

    it, rows = tracks.load(track), []
    settings = one_off_settings(track, data, format, "mock", None, ()) if data else None
    settings = settings or load_params([track])[track]
    for name, dataset in settings.datasets.items():
        counts = steps.prepare(it, dataset, settings).frame[it.data.group].value_counts()
        rows += [[data or name, *row] for row in counts.sort(it.data.group).iter_rows()]
    click.echo(Grid(["dataset", it.data.group, "cases"], rows).render(one_line))
