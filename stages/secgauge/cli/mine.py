"""`secgauge mine`."""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from secgauge import tracks
from secgauge.cli.options import one_off_settings
from secgauge.core.errors import BadInput
from secgauge.core.markdown import Grid, one_line, show, some

if TYPE_CHECKING:
    from secgauge.mining.pairs import Pair
    from secgauge.mining.projects import Flaw
    from secgauge.mining.summary import LeftOut


@click.command()
@click.argument("repositories", metavar="REPO...", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, metavar="FILE", type=Path, help="The JSONL file to write.")
@click.option(
    "--projects", metavar="DIR", type=Path, help="Also write the fixes for the scanner track."
)
@click.option("--reviews", metavar="FILE", type=Path, help="Decisions on pairs, for --projects.")
@click.option(
    "--osv", metavar="PATH", multiple=True, type=Path, help="OSV records: a file, folder or zip."
)
@click.option("--commits", metavar="FILE", type=Path, help="Known fixes, one commit a line.")
@click.option("--grep", metavar="PATTERN", help="Commits whose message matches, in any case.")
@click.option(
    "--since",
    metavar="YYYY-MM-DD",
    type=click.DateTime(["%Y-%m-%d"]),
    help="Only fixes written on this day (UTC) or later.",
)
@click.option(
    "--domain",
    type=click.Choice(["security", "bug"]),
    default="security",
    show_default=True,
    help="What the fixes repair.",
)
@click.option(
    "--benign",
    metavar="N",
    type=click.IntRange(0),
    default=1,
    show_default=True,
    help="Unchanged functions to add for each labelled fix.",
)
@click.option(
    "--context-chars",
    metavar="N",
    type=click.IntRange(0),
    default=16_000,
    show_default=True,
    help="The most characters of callers and callees on a side.",
)
@click.option("--exclude", metavar="GLOB", multiple=True, help="Paths to leave out.")
@click.option(
    "--include", metavar="GLOB", multiple=True, help="Paths that only look like tests or copies."
)
@click.option("--verbose", "-v", is_flag=True, help="Name everything that is left out.")
def mine(verbose: bool, **values: Any) -> None:
    """Make a pairs dataset from the fixes in git repositories.

    \b
    secgauge mine werkzeug aiohttp --osv advisory-database/vulns --out fixes.jsonl
    secgauge mine . --commits fixes.txt --since 2025-06-01 --out fixes.jsonl
    """
    out: Path = values["out"]
    if not (values["osv"] or values["commits"] or values["grep"]):
        raise click.UsageError("say where the fixes are, with --osv, --commits or --grep")
    if out.is_dir() or out.suffix.lower() != ".jsonl":
        raise BadInput(f"--out: {out} will hold JSON Lines; name a file that ends in .jsonl")
    if values["reviews"] and not values["projects"]:
        raise click.UsageError(
            "--reviews is for --projects; to score pairs, give the file as the dataset's `reviews`"
        )
    if values["projects"] and out.resolve().is_relative_to(values["projects"].resolve()):
        raise BadInput(f"--out: {out} is inside --projects; name a file beside that folder")
    inputs = (*values["osv"], values["commits"], values["reviews"])
    if out.resolve() in [path.resolve() for path in inputs if path]:
        raise BadInput(f"--out: {out} is also an input; name another file")

    from secgauge.mining.summary import LeftOut

    left_out = LeftOut()
    try:
        from secgauge.mining import miner

        pairs, flaws = miner.mine(miner.Options(**values), left_out, _progress)
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("tree_sitter"):
            raise
        raise BadInput(
            f"mining needs the package {error.name}; install secgauge with the extra `mine`"
        ) from None
    _print_left_out(left_out, verbose)
    if not pairs:
        raise BadInput(f"no fix gave a pair, so {out} was not written; choose other commits")
    _print_kept(pairs, out)
    _print_control([pair for pair in pairs if pair.basis.is_labelled], values["domain"])
    if values["projects"]:
        _print_projects(flaws, values["projects"])


def _progress(items: Sequence[Any], title: str) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    if not sys.stderr.isatty():
        return items
    return track(items, title, console=Console(stderr=True), transient=True)


def _print_left_out(left_out: "LeftOut", verbose: bool) -> None:
    reasons = left_out.by_reason()
    for reason, names in reasons.items() if verbose else ():
        for name in names:
            click.echo(one_line(f"{reason.value}: {name}"))
    rows = [[reason.value, len(names), some(names, most=1)] for reason, names in reasons.items()]
    if rows:
        click.echo(Grid(["left out", "count", "such as"], rows).render(one_line) + "\n")


def _print_kept(pairs: Sequence["Pair"], out: Path) -> None:
    from secgauge.mining.pairs import Basis

    counts = Counter(pair.basis for pair in pairs)
    rows = [
        [basis, counts[basis], "labelled" if basis.is_labelled else "unreviewed"]
        for basis in Basis
        if counts[basis]
    ]
    click.echo(Grid(["kept", "pairs", "status"], rows).render(one_line) + "\n")
    fixes = len({pair.fix for pair in pairs})
    click.echo(one_line(f"Wrote {len(pairs)} pairs from {fixes} fixes to {out}."))
    if unreviewed := sum(not pair.basis.is_labelled for pair in pairs):
        click.echo(
            f"{unreviewed} are unreviewed, and stay out of scores until the dataset's `reviews` "
            "file decides them. Write it yourself, or ask a model with `secgauge review`."
        )


def _print_projects(flaws: Sequence["Flaw"], folder: Path) -> None:
    from secgauge.mining.projects import CASES

    if not flaws:
        raise BadInput(
            f"no pair is labelled faulty, so {folder} was not written; decide some, and give "
            "the file as --reviews"
        )
    fixes = len({flaw.pair.fix for flaw in flaws})
    click.echo(one_line(f"Wrote {len(flaws)} flaws from {fixes} fixes to {folder / CASES}."))
    if without_cwe := sum(not flaw.pair.cwe for flaw in flaws):
        click.echo(f"{without_cwe} have no CWE, so any finding on their changed lines is a hit.")


def _print_control(labelled: Sequence["Pair"], domain: str) -> None:
    """Score `shorter` as `secgauge run` would. It reads no context, so none is loaded."""
    from secgauge.pipeline import steps
    from secgauge.pipeline.scoring import Scorer

    if not labelled:
        click.echo("No pair is labelled yet, so the control `shorter` has no score.")
        return
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "pairs.jsonl")
        data.write_text("".join(json.dumps(pair.record(domain)) + "\n" for pair in labelled))
        track = tracks.load("pairs")
        settings = one_off_settings("pairs", str(data), None, "shorter", None, ())
        cases = steps.prepare(track, settings.datasets["it"], settings)
    controls = Scorer(track, cases, settings).controls
    shorter = controls["shorter"]
    click.echo(
        f"On the {shorter['cases']} labelled pairs, in {shorter['clusters']} clusters, the control "
        f"`shorter` has an AP of {show(shorter['ap'])} and a pair order of "
        f"{show(shorter['pair_order'])}. Always alerting has an AP of "
        f"{show(controls['always-alert']['ap'])}."
    )
