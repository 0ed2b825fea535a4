"""`secgauge add`."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import click

from secgauge import tracks
from secgauge.cli.options import JUDGE, SET, F, assign, parse_judge, parse_kind
from secgauge.core.errors import BadInput
from secgauge.core.markdown import one_line
from secgauge.workspace.suites import SUITES, suite_name

if TYPE_CHECKING:
    from secgauge.workspace.entries import Addition

RULE_TESTS = "semgrep-tests"
_OSV = {
    "format": "osv",
    "licence": "each publisher's own",
    "labelled_by": "the advisories' publishers",
}


def _name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    from secgauge.core.settings import plain_name

    try:
        return name and plain_name(name)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def entry_options(command: F) -> F:
    options: list[Callable[[F], F]] = [
        click.option("--format", metavar="NAME", help="The data's format, if not our own."),
        click.option(
            "--name", callback=_name, help="The dataset's name or, with no data, the system's."
        ),
        click.option("--private", is_flag=True, help="Never push the data or what comes of it."),
        click.option(
            "--system", "systems", metavar="KIND[:ARG]", multiple=True, help="A system to measure."
        ),
        JUDGE,
        SET,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("what", type=click.Choice([*SUITES, "owasp", "osv", RULE_TESTS, *tracks.TRACKS]))
@click.option("--from", "source", type=click.Path(), metavar="PATH|URL", help="The data.")
@click.option("--rev", help="For a suite: another commit than the pinned one.")
@click.option("--track", type=click.Choice(tracks.TRACKS), help="For a suite: this track alone.")
@entry_options
def add(what: str, source: str | None, rev: str | None, track: str | None, **options: Any) -> None:
    """Add a public suite, or a track's data and systems, to DVC and params.yaml.

    \b
    secgauge add scabench
    secgauge add realvuln
    secgauge add semgrep-tests --from rules
    secgauge add sven --from ../sven
    secgauge add osv --from all.zip --name ghsa --set limit=200
    secgauge add advisory --from advisories.xlsx --set labelled_by="our analysts"
    secgauge add advisory --system openai:gpt-6.2-sol --set max_tokens=2000
    """
    from secgauge.workspace.adding import add_suite

    what = suite_name(what, source)
    if what not in SUITES:
        if rev or track:
            raise click.UsageError("--rev and --track go with a suite")
        if what == "osv" and not source:
            raise click.UsageError("give the export's file, folder or URL with --from")
        if what == RULE_TESTS:
            what, options["format"] = "scanner", RULE_TESTS
        announce(add_own("advisory" if what == "osv" else what, source, what == "osv", options))
        return
    fitting = SUITES[what].tracks
    if track and track not in fitting:
        raise BadInput(f"--track: {what} has no cases for it; use one of: {', '.join(fitting)}")
    if options["private"] or options["format"]:
        raise click.UsageError("--private and --format go with your own data")
    name = options.pop("name") or what
    additions = [_addition(each, name, **options) for each in ([track] if track else fitting)]
    announce(add_suite(what, name, additions, source, rev))


def add_own(track: str, source: str | None, osv: bool, options: dict[str, Any]) -> list[str]:
    if (track, options["format"]) == ("scanner", RULE_TESTS):
        return _add_rule_tests(source, options)
    return _add_entries(track, source, osv, options)


def _add_rule_tests(source: str | None, options: dict[str, Any]) -> list[str]:
    """Enter each folder of rules as a dataset and, unless systems are given, as Semgrep's rules."""
    from secgauge.workspace import adding
    from secgauge.workspace.entries import name_from
    from secgauge.workspace.rule_folders import rule_folders

    folders = [source] if source else list(map(str, rule_folders()))
    if len(folders) > 1 and (options["name"] or options["systems"]):
        raise BadInput(f"rules lie in {', '.join(folders)}; --name and --system need one of them")
    if options["systems"]:
        return _add_entries("scanner", folders[0], False, options)
    entered = []
    for folder in folders:
        name = options["name"] or name_from(PurePosixPath(folder).name) or "rules"
        given = (options["format"], options["private"], ["semgrep"], options["judge"])
        entered += adding.add_rules(
            _addition("scanner", name, *given, options["assignments"]), folder
        )
    return entered


def _add_entries(track: str, source: str | None, osv: bool, options: dict[str, Any]) -> list[str]:
    from secgauge.workspace import adding
    from secgauge.workspace.entries import name_from

    name = options.pop("name")
    if source:
        name = name or name_from(PurePosixPath(source).stem) or "ours"
        new = _addition(track, name, **options)
        new.datasets[name] = (_OSV if osv else {}) | new.datasets[name]
        return adding.add_own(new, source)
    if options["private"] or options["format"] or (name and len(options["systems"]) != 1):
        raise click.UsageError("--private, --format and --name describe data; give that too")
    new = _addition(track, None, **options)
    if not (new.systems or new.settings):
        raise click.UsageError("give data, or --system")
    if name:
        new.systems = dict.fromkeys([name], *new.systems.values())
    return adding.add_own(new, None)


def announce(entered: Sequence[str]) -> None:
    for line in entered:
        click.echo(f"Added {one_line(line)}")
    click.echo("`secgauge estimate` gives the cost of what is new, and `dvc repro` runs it.")


def _addition(
    track: str,
    dataset: str | None,
    format: str | None,
    private: bool,
    systems: Sequence[str],
    judge: str | None,
    assignments: Sequence[str],
) -> "Addition":
    from secgauge.workspace.entries import Addition, name_from

    model, new = tracks.settings_model(track), Addition(track)
    kinds = [parse_kind("--system", text, model.system_kinds) for text in systems]
    for _, values in kinds:
        name = name_from(values.get("model", "")) or values["kind"]
        if name in new.systems:
            raise BadInput(f"--system: two would be named {name}; add each with its own --name")
        new.systems[name] = values
    others = []
    if judge is not None:
        others.append(parse_judge(track, judge))
        new.settings["judge"] = others[0][1]
    if dataset:
        given = {"format": format, "private": private}
        new.datasets[dataset] = {key: value for key, value in given.items() if value}
        others.append((model.dataset_model, new.datasets[dataset]))
    for assignment in assignments:
        key = assignment.partition("=")[0].partition(".")[0].strip()
        # Each system that has the key gets it, so that none is left with its vendor's address.
        for takers in [[each] for each in kinds if key in each[0].model_fields] or [kinds]:
            assign(assignment, [(model, new.settings), *takers, *others])
    return new
