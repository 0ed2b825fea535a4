"""Adding a public suite, a user's own data, or systems alone."""

import logging
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from secgauge.core.errors import BadInput
from secgauge.core.files import check_file
from secgauge.core.git import git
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
    remote, local = fetching.is_url(source), Path(source).absolute()
    if not remote and not local.is_dir():
        check_file(Path(source))
    if not remote and Path.cwd().is_relative_to(local.resolve()):
        raise BadInput(f"{source} holds the workspace itself; name the data's own file or folder")
    inside = not remote and Path.cwd() in local.parent.resolve().joinpath(local.name).parents
    home = RAW / new.track / name
    place = local.parent.resolve().relative_to(Path.cwd()) / local.name if inside else None
    if place is None:
        _check_unused(home)
        place = home / local.resolve().name
    new.datasets[name] = {"path": place.as_posix(), "origin": source if remote else local.name}
    new.datasets[name] |= values
    with removed_on_failure([home]):
        if remote:
            fetching.download(source, place)
        elif not inside:
            fetching.copy(local, place)
        try:
            draft.enter(new)
        except BadInput as error:
            # The copy is about to go, and the user must correct the original.
            raise BadInput(str(error).replace(str(place), source)) from None
        datasets = draft.settings(new.track).datasets
        _keep(place, remote or inside, any(datasets[each].private for each in new.datasets))
        draft.save()
    return draft.summary


def _keep(place: Path, may_be_kept: bool, private: bool) -> None:
    """Under DVC, unless git or DVC already has a say in it."""
    # Git ignores what DVC tracks.
    kept = git("check-ignore", "--", str(place)) or git("ls-files", "--", f":(literal){place}")
    if not (may_be_kept and kept):
        fetching.track(place)
    if private and Path(f"{place}.dvc").exists():
        fetching.keep_from_remote(place)
    elif private:
        log.warning("%s is private; see that neither git nor DVC pushes the file itself", place)


def _check_unused(*folders: Path) -> None:
    for folder in folders:
        if folder.exists():
            raise BadInput(f"{folder} exists; remove it, or give another --name")
