"""`secgauge checkout`."""

from collections.abc import Sequence
from pathlib import Path

import click

from secgauge import tracks
from secgauge.cli.options import SET, one_off_settings
from secgauge.core.errors import BadInput, suggest
from secgauge.core.markdown import one_line


@click.command()
@click.argument("contest")
@click.option("--data", metavar="PATH", help="A dataset, in place of those in params.yaml.")
@click.option("--format", metavar="NAME", help="Its format, if not our own JSONL.")
@click.option("--out", metavar="FOLDER", type=Path, help="A new folder. [default: CONTEST]")
@SET
def checkout(
    contest: str, data: str | None, format: str | None, out: Path | None, assignments: Sequence[str]
) -> None:
    """Write a contest's code to a folder, just as an auditor gets it.

    \b
    secgauge checkout staking-vault --data data/raw/contest --out vault
    """
    import shutil

    from secgauge.execute.executor import CODE
    from secgauge.execute.trees import scratch_folder
    from secgauge.pipeline import steps
    from secgauge.pipeline.earlier_answers import runner_here
    from secgauge.pipeline.params import load_params
    from secgauge.systems.projects import Project

    if data:
        settings = one_off_settings("contest", data, format, "mock", None, assignments)
    elif format or assignments:
        raise click.UsageError("--format and --set need --data")
    else:
        settings = load_params(["contest"])["contest"]
    track, runner = tracks.load("contest"), runner_here()
    projects: dict[str, Project] = {}
    for dataset in settings.datasets.values():
        cases = steps.prepare(track, dataset, settings)
        for name, project in steps.task_for(track, cases, settings, runner).projects().items():
            if projects.setdefault(name, project).key != project.key and name == contest:
                raise BadInput(f"two datasets have other code for {name!r}; choose one with --data")
    if contest not in projects:
        raise BadInput(f"there is no contest {contest!r}; {suggest(contest, projects)}")
    if not projects[contest].can_write(fetching=True):
        raise BadInput(f"{contest} has no `codebases`; add them to the dataset")
    # A contest's id comes from a dataset, so it must not choose a place outside this folder.
    out = out or Path(Path(contest).name)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"{out} is not an empty folder; choose another with --out")
    # Not written in place, so that a failure leaves no copy that still holds the answers.
    with scratch_folder() as scratch:
        written = projects[contest].write(scratch / CODE)
        shutil.copytree(scratch / CODE, out, dirs_exist_ok=True)
    click.echo(one_line(f"{out}: {len(written.files)} files at {', '.join(written.commits)}"))
    click.echo(f"Withheld, whole or in part: {len(written.withheld)} files")
