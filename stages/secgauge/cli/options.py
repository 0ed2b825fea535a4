"""The options that describe one system on one dataset, and the settings that they stand for."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest

if TYPE_CHECKING:
    from secgauge.core.kinds import Kinds
    from secgauge.tracks.settings import TrackSettings

F = TypeVar("F", bound=Callable[..., Any])
Values = dict[str, Any]

JUDGE = click.option("--judge", metavar="KIND[:ARG]", help="Who judges, in a track that has one.")
SET = click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="Any key that params.yaml takes for the dataset, track, system or judge, but `gates`.",
)


def one_off_options(required: bool) -> Callable[[F], F]:
    options = [
        click.argument("track", type=click.Choice(tracks.TRACKS), required=required),
        click.option("--data", metavar="PATH", required=required, help="The dataset."),
        click.option("--format", metavar="NAME", help="Its format, if not our own JSONL or CSV."),
        click.option("--system", metavar="KIND[:ARG]", required=required, help="What to measure."),
        JUDGE,
        SET,
    ]

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def one_off_settings(
    track: str,
    data: str,
    format: str | None,
    system: str,
    judge: str | None,
    assignments: Sequence[str],
    baseline: str | None = None,
) -> "TrackSettings":
    return validated(
        track, one_off_section(track, data, format, system, judge, assignments, baseline)
    )


def one_off_section(
    track: str,
    data: str,
    format: str | None,
    system: str,
    judge: str | None,
    assignments: Sequence[str],
    baseline: str | None = None,
) -> Values:
    """The options as a track's section of params.yaml, whose dataset and system are named `it`."""
    model = tracks.settings_model(track)
    dataset: Values = {"path": data, "format": format}
    kinds = [parse_kind("--system", system, model.system_kinds)]
    whole: Values = {"datasets": {"it": dataset}, "systems": {"it": kinds[0][1]}}
    if judge is not None:
        kinds.append(parse_judge(track, judge))
        whole["judge"] = kinds[1][1]
    if baseline is not None:
        other = parse_kind("--baseline", baseline, model.system_kinds)
        whole["systems"]["baseline"] = other[1]
        whole["baseline"] = "baseline"
    # `baseline.KEY` and `judge.KEY` name their own.
    # Any other key goes to the first of these that has it.
    owners = [(model, whole), *kinds, (model.dataset_model, dataset)]
    for assignment in assignments:
        if baseline is not None and assignment.startswith("baseline."):
            assign(assignment.removeprefix("baseline."), [other])
        else:
            assign(assignment, owners)
    return whole


def validated(track: str, section: Values) -> "TrackSettings":
    from secgauge.core.validation import validate

    try:
        return validate(tracks.settings_model(track), section, "")
    except BadInput as error:
        raise BadInput(re.sub(r"^(datasets|systems)\.it(\.|: )", "", str(error))) from None


def parse_judge(track: str, text: str) -> tuple[Any, Values]:
    if (known := tracks.settings_model(track).judge_kinds) is None:
        raise BadInput(f"--judge: the {track} track has no judge; leave it out")
    return parse_kind("--judge", text, known)


def parse_kind(option: str, text: str, known: "Kinds") -> tuple[Any, Values]:
    name, colon, argument = text.partition(":")
    if name not in known:
        raise BadInput(f"{option}: unknown kind {name!r}; {suggest(name, known)}")
    model = known[name]
    if colon and model.main_setting is None:
        raise BadInput(f"{option}: {name} takes nothing after a colon; remove it")
    if not argument and model.main_setting and model.model_fields[model.main_setting].is_required():
        raise BadInput(f"{option}: write {name}:{model.main_setting.upper()}")
    values = {"kind": name} | (
        {model.main_setting: argument} if model.main_setting and colon else {}
    )
    return model, values | model.from_environment()


def assign(assignment: str, owners: Sequence[tuple[Any, Values]], option: str = "--set") -> None:
    from secgauge.pipeline.params import read_yaml

    key, _, text = (part.strip() for part in assignment.partition("="))
    if not text:
        raise BadInput(f"{option} {key}: has no value; write {key}=VALUE")
    *folders, last = parts = key.split(".")
    places = {name: values for model, values in reversed(owners) for name in model.model_fields}
    for fixed in ("datasets", "systems", "kind", "gates", "baseline", "vary"):
        if places.pop(fixed, None) is not None and fixed == parts[0]:
            raise BadInput(f"--set {fixed}: has no use in a single run; leave it out")
    if parts[0] not in places:
        raise BadInput(f"{option}: unknown key {parts[0]!r}; {suggest(parts[0], places)}")
    values = places[parts[0]]
    for folder in folders:
        values = values.setdefault(folder, {})
        if not isinstance(values, dict):
            raise BadInput(f"{option} {key}: {folder} has no keys inside it; write {folder}=VALUE")
    # A known key's type turns its text into a number, so that version=1.10 stays as typed.
    as_yaml = "extra" in folders or text == "null" or (text[:1] in "[{" and last != "reply")
    values[last] = read_yaml(text, f"{option} {key}") if as_yaml else text
