"""The verbs that print what comes with secgauge: `prompt`, `schema` and `completion`."""

from pathlib import Path

import click
from click.shell_completion import get_completion_class

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import json_bytes, read_text, write_files


@click.command()
@click.argument("name", metavar="TRACK[/PROMPT]")
def prompt(name: str) -> None:
    """Print a built-in prompt, to edit and to name in a system's or a judge's `prompt`.

    \b
    secgauge prompt advisory > data/systems/triage.jinja
    secgauge prompt contest/judge > data/systems/judge.jinja
    """
    known = {
        f"{path.parent.name}/{path.stem}".removesuffix("/prompt"): path
        for path in Path(tracks.__file__).parent.glob("*/*.jinja")
    }
    if name not in known:
        raise BadInput(f"there is no prompt {name!r}; {suggest(name, known)}")
    click.echo(read_text(known[name]), nl=False)


@click.command()
@click.argument("name", default="params")
@click.option("--write", is_flag=True, help="Write them all to schemas/.")
def schema(name: str, write: bool) -> None:
    """Print the JSON Schema of params.yaml, or of one record of a track's data.

    \b
    secgauge schema params
    secgauge schema advisory
    """
    from secgauge.workspace import schemas

    known = schemas.schemas()
    if name not in known:
        raise BadInput(f"there is no schema {name!r}; {suggest(name, known)}")
    if write:
        write_files(Path(), schemas.files())
    else:
        click.echo(json_bytes(known[name]), nl=False)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes secgauge's verbs and options in a shell.

    \b
    eval "$(secgauge completion bash)"
    secgauge completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    click.echo(completer(root, {}, "secgauge", "_SECGAUGE_COMPLETE").source())
