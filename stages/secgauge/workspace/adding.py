"""Adding a public suite, a user's own data, or systems alone."""

import logging
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from secgauge.core.errors import BadInput
from secgauge.core.files import check_file
from secgauge.core.git import git
from secgauge.pipeline import private_files
from secgauge.pipeline.layout import RAW, SYSTEMS
from secgauge.workspace import fetching
from secgauge.workspace.entries import Addition, Draft
from secgauge.workspace.suites import SUITES
from secgauge.workspace.undo import removed_on_failure

log = logging.getLogger(__name__)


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
            new.systems[homes[-1].name] = {"kind": baseline.kind, "path": place.as_posix()}
        draft.check_free(new)
    _check_unused(*homes)
    with removed_on_failure(homes):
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
            entry = {"path": home.as_posix(), "format": format} | credit
            new.datasets[name] = entry | new.datasets[name]
            draft.enter(new)
        _withhold_private(draft)
        draft.save()
    return draft.summary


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
    with removed_on_failure([home]):
        if fetching.is_url(source):
            fetching.download(source, place)
        elif not place.exists():
            fetching.copy(Path(source), place)
        try:
            draft.enter(new)
        except BadInput as error:
            # The copy is about to go, and the user must correct the original.
            raise BadInput(str(error).replace(str(place), source)) from None
        datasets = draft.settings(new.track).datasets
        if not any(datasets[each].keep_in_git for each in new.datasets):
            _track(place)
        _withhold_private(draft)
        draft.save()
    return draft.summary


def _place(source: str, home: Path) -> Path:
    """What lies in the workspace already stays where it is."""
    path = Path(source)
    if not fetching.is_url(source):
        if not path.is_dir():
            check_file(path)
        if Path.cwd().is_relative_to(path.resolve()):
            raise BadInput(f"{source} holds the workspace itself; name the data's own folder")
        if path.resolve().is_relative_to(Path.cwd()):
            return path.resolve().relative_to(Path.cwd())
    _check_unused(home)
    return home / path.resolve().name


def _track(place: Path) -> None:
    """Put it under DVC, unless git or DVC already tracks it, or some of it."""
    pointers = [Path(f"{each}.dvc") for each in (place, *place.parents[:-1])]
    in_dvc = any(map(Path.exists, pointers)) or any(place.rglob("*.dvc"))
    if not in_dvc and not git("ls-files", "--", f":(literal){place}"):
        fetching.track(place)


def _withhold_private(draft: Draft) -> None:
    """Set `push: false` on every file that holds private cases, those of earlier entries too."""
    sources = private_files.private_sources(draft.params())
    paths = {dataset.path for dataset in sources.values()}
    for path, dvc_file, index in list(private_files.pushed_outputs(paths)):
        if dvc_file.suffix != ".dvc":
            raise BadInput(
                f"{path} holds private cases, and a stage of {dvc_file} makes it; "
                "give that output `push: false` first"
            )
        fetching.keep_from_remote(dvc_file, index)
        log.warning("%s holds private cases, so `dvc push` leaves it out from now on", path)
    private_files.refuse_in_git(sources)


def _check_unused(*folders: Path) -> None:
    for folder in folders:
        if folder.exists():
            raise BadInput(f"{folder} exists; remove it, or give another --name")
