"""`secgauge init` and `secgauge upgrade`."""

import os
from pathlib import Path
from typing import Any

import click

from secgauge import tracks
from secgauge.cli.add import RULE_TESTS, add_own, announce, entry_options


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--track",
    "chosen",
    type=click.Choice(tracks.TRACKS),
    multiple=True,
    help="Use only this track. May be repeated; `secgauge add` brings others later.",
)
@click.option("--data", type=click.Path(), help="Your own data, in place of the track's starter.")
@entry_options
@click.option(
    "--ci",
    type=click.Choice(["github", "gitlab", "none"]),
    default="github",
    show_default=True,
    help="Whose CI workflow to write.",
)
def init(folder: Path, chosen: tuple[str, ...], data: str | None, ci: str, **options: Any) -> None:
    """Make a workspace: git, DVC, params.yaml, starter data and CI. It overwrites nothing.

    \b
    secgauge init evals
    secgauge init evals --track scanner --track pairs
    secgauge init . --format semgrep-tests
    secgauge init . --track advisory --data advisories.xlsx --system openai:gpt-6.2-sol
    """
    own = bool(data) or any(options.values())
    is_rules = options["format"] == RULE_TESTS
    if is_rules and not chosen:
        chosen = ("scanner",)
    if own and len(chosen) != 1:
        raise click.UsageError("your own data and systems belong to one --track; name it")

    from secgauge.workspace.creating import created
    from secgauge.workspace.fetching import is_url

    source = data if data is None or is_url(data) else os.path.abspath(data)  # noqa: PTH100
    started = not data and not is_rules
    with created(folder, chosen or tracks.TRACKS, started, None if ci == "none" else ci):
        entered = add_own(chosen[0], source, False, options) if own else []
    click.echo(f"Made a workspace in {folder.resolve()}. Work from that folder.")
    announce(entered)
    click.echo(
        "Next, commit these files. After any change to your tool, `secgauge pr` tells whether "
        "it got better or worse."
    )


@click.command()
@click.option(
    "--ci",
    type=click.Choice(["github", "gitlab"]),
    help="Write this service's workflow afresh, in place of the one that is there.",
)
def upgrade(ci: str | None) -> None:
    """Bring dvc.yaml, the pins and CI's install lines up to params.yaml and this secgauge.

    \b
    secgauge upgrade && dvc repro
    """
    from secgauge.workspace.creating import upgrade

    changed = list(map(str, upgrade(ci)))
    click.echo(f"Changed {', '.join(changed)}. Run `dvc repro`." if changed else "Up to date.")
