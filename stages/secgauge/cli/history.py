"""`secgauge history`."""

import json
from dataclasses import asdict

import click

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.markdown import Grid, one_line


@click.command()
@click.argument("source", required=False)
@click.option("--rev", default="HEAD", metavar="REV", help="The last commit; HEAD unless given.")
@click.option("--metric", metavar="NAME", help="The metric to show, in place of the track's own.")
@click.option("--jsonl", "as_jsonl", is_flag=True, help="Print a line of JSON with all metrics.")
def history(source: str | None, rev: str, metric: str | None, as_jsonl: bool) -> None:
    """List the committed metrics over the commits, and mark each change of signature.

    SOURCE is a track, a dataset or a system, or several of them joined by `/`. This reads git and
    tests nothing; `secgauge diff` says whether a change is more than chance.

    \b
    secgauge history
    secgauge history scanner/gitleaks --metric recall
    """
    from secgauge.pipeline.history import history

    points = history(rev, source)
    known = {name for point in points for name in point.metrics}
    if metric and metric not in known:
        raise BadInput(f"--metric: {metric!r} was never committed; {suggest(metric, known)}")
    rows = []
    for point in points if as_jsonl else sorted(points, key=lambda point: point.name):
        name = metric or tracks.load(point.track).scoring.primary
        value = point.metrics.get(name)
        if as_jsonl:
            click.echo(json.dumps(asdict(point) | {"metric": name, "value": value}))
            continue
        signature = list(point.changed) or (None if point.state == "changed" else point.state)
        facts = [point.metrics.get(key) for key in ("cases", "beats_controls")]
        commit = [point.commit[:10], point.date[:10]]
        rows.append([point.name, *commit, name, value, *facts, signature, point.subject[:50]])
    if not as_jsonl:
        header = ["result", "commit", "date", "metric", "value", "cases", "beats controls"]
        click.echo(Grid([*header, "signature", "subject"], rows).render(one_line))
        click.echo(
            "\n`signature` names what changed. Values on either side of a change of dataset, "
            "judge, labels or floors do not measure the same thing."
        )
