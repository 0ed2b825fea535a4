"""Adding a public suite, a user's own data, or systems alone."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from secgauge.core.errors import BadInput
from secgauge.core.files import check_file
from secgauge.pipeline.layout import RAW
from secgauge.pipeline.places import repository
from secgauge.tracks.settings import SYSTEMS
from secgauge.workspace import fetching, storage
from secgauge.workspace.entries import Addition, Draft, Values, name_from
from secgauge.workspace.git_files import GITIGNORE, is_tracked
from secgauge.workspace.suites import SUITES, Baseline
from secgauge.workspace.undo import undone_on_failure


def add_suite(
    format: str, name: str, additions: Collection[Addition], source: str | None, rev: str | None
) -> list[str]:
    """Each addition holds what the user set for the dataset `name`. Returns what was entered."""
    suite, draft, home = SUITES[format], Draft(), RAW / name
    places = {path: home / path for path in suite.paths}
    homes = [home]
    for new in additions:
        if baseline := suite.baselines.get(new.track):
            homes.append(SYSTEMS / new.track / f"{name}-{baseline.name}")
            places[baseline.path] = place = homes[-1] / PurePosixPath(baseline.path).name
            if not baseline.pattern:
                new.systems[homes[-1].name] = {"kind": baseline.kind, "path": place.as_posix()}
        draft.check_free(new)
    _check_unused(*homes)
    with undone_on_failure([*homes, GITIGNORE]):
        exact = bool(rev or not source)
        commit = fetching.fetch_suite(source or suite.url, rev or suite.commit, exact, places)
        if commit == suite.commit:
            origin = f"{suite.url} at {commit}"
        elif source and not fetching.is_url(source):
            origin = f"a local copy of {suite.url}" + (f" at {commit}" if commit else "")
        else:
            origin = f"{source or suite.url} at {commit}"
        credit = {"origin": origin, "licence": suite.licence, "labelled_by": suite.labelled_by}
        for new in additions:
            entry = {"path": home.as_posix(), "format": suite.format or format} | credit
            if baseline := suite.baselines.get(new.track):
                new.systems |= _systems_in(places[baseline.path], baseline, name)
            new.datasets[name] = entry | new.datasets[name]
            draft.enter(new)
        storage.withhold_private(draft.params())
        draft.save()
    return draft.summary


def _systems_in(place: Path, baseline: Baseline, suite: str) -> dict[str, Values]:
    """A system for each tool whose reports a suite stores by a pattern."""
    if not baseline.pattern:
        return {}
    folders = place.glob(baseline.pattern.format(case="*", system="*") + "/")
    return {
        name_from(f"{suite}-{tool}"): {
            "kind": baseline.kind,
            "path": f"{place.as_posix()}/{baseline.pattern.replace('{system}', tool)}",
        }
        for tool in sorted({folder.name for folder in folders})
    }


def add_own(new: Addition, source: str | None) -> list[str]:
    """`source` is the file, folder or URL of the addition's one dataset."""
    draft = Draft()
    if source is None:
        draft.enter(new)
        draft.save()
        return draft.summary
    draft.check_free(new)
    ((name, values),) = new.datasets.items()
    home = RAW / new.track / name
    place = _place(source, home)
    origin = source if fetching.is_url(source) else Path(source).name
    new.datasets[name] = {"path": place.as_posix(), "origin": origin} | values
    with undone_on_failure([home, GITIGNORE]):
        if fetching.is_url(source):
            fetching.download(source, place)
        elif not place.exists():
            fetching.copy(Path(source), place)
        try:
            draft.enter(new)
        except BadInput as error:
            # The copy is about to go, and the user must correct the original.
            raise BadInput(str(error).replace(str(place), source)) from None
        settings = draft.settings(new.track)
        dataset = settings.datasets[next(iter(new.datasets))]
        storage.store(new.track, dataset, settings, copied=place.is_relative_to(home))
        storage.withhold_private(draft.params())
        draft.save()
    return draft.summary


def add_rules(new: Addition, source: str) -> list[str]:
    """Add a folder of Semgrep rules as a dataset, and as the `config` of the new `semgrep`."""
    (name,) = new.datasets
    rules = _place(source, RAW / new.track / name).as_posix()
    system = f"semgrep-{name}" if name != "rules" else "semgrep"
    new.systems = {system: {"config": rules, "datasets": [name]} | new.systems["semgrep"]}
    return add_own(new, source)


def _place(source: str, home: Path) -> Path:
    """What lies in the workspace, or elsewhere in git's keeping, stays where it is."""
    path = Path(source)
    if not fetching.is_url(source):
        if not path.is_dir():
            check_file(path)
        if Path.cwd().is_relative_to(path.resolve()):
            raise BadInput(f"{source} holds the workspace itself; name the data's own folder")
        if path.resolve().is_relative_to(Path.cwd()):
            return path.resolve().relative_to(Path.cwd())
        if path.resolve().is_relative_to(repository()) and is_tracked(path.resolve()):
            return Path(os.path.relpath(path.resolve()))
    _check_unused(home)
    return home / path.resolve().name


def _check_unused(*folders: Path) -> None:
    for folder in folders:
        if folder.exists():
            raise BadInput(f"{folder} exists; remove it, or give another --name")
