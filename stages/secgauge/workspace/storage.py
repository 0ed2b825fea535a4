"""Deciding whether git or DVC keeps a dataset, and keeping private ones from both remotes."""

import logging
from collections.abc import Mapping
from pathlib import Path

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.pipeline import private_files, steps
from secgauge.tracks.settings import Dataset, TrackSettings
from secgauge.workspace import fetching
from secgauge.workspace.git_files import is_ignored, is_tracked, unignore

_MOST_BYTES_IN_GIT = 5 << 20

log = logging.getLogger(__name__)


def store(track: str, dataset: Dataset, settings: TrackSettings, copied: bool) -> None:
    """Leave small text to git, where corrections show in diffs and merge. DVC gets the rest.

    What git or DVC tracks already stays with it.
    """
    place = dataset.path
    if _in_dvc(place):
        return
    reason = None if dataset.keep_in_git else _reason_for_dvc(track, dataset, settings)
    if is_tracked(place):
        if reason and not dataset.has_private_rows():
            log.warning(
                "%s %s, and stays in git, whose history has it already. To move it under DVC: "
                "`git rm -r --cached %s`, then `dvc add %s`",
                *(place, reason, place, place),
            )
        return
    if not reason and not copied and is_ignored(place):
        reason = "is ignored by git"
    if not reason:
        unignore([place])
        return
    fetching.track(place)
    if not dataset.has_private_rows():
        log.warning(
            "%s %s, so DVC keeps it. Teammates and CI need a remote: "
            "`dvc remote add --default NAME URL`, then `dvc push`",
            *(place, reason),
        )


def _reason_for_dvc(track: str, dataset: Dataset, settings: TrackSettings) -> str | None:
    if dataset.has_private_rows():
        return "holds private cases"
    files = private_files.files_under(dataset.path)
    if sum(file.stat().st_size for file in files) > _MOST_BYTES_IN_GIT:
        return f"is over {_MOST_BYTES_IN_GIT >> 20} MiB"
    if any(b"\0" in file.read_bytes() for file in files):
        return "is not text"
    if track == "scanner":
        whole = dataset.model_copy(update={"only": [], "exclude": None, "limit": None})
        if "secrets" in steps.prepare(tracks.load(track), whole, settings).frame["family"]:
            return "holds secrets"
    return None


def _in_dvc(place: Path) -> bool:
    """Whether DVC tracks it or some of it, through a pointer or as a stage's output."""
    return any(private_files.cached_outputs([place]))


def withhold_private(params: Mapping[str, TrackSettings]) -> None:
    """Keep each file with private cases out of git and `dvc push`, earlier entries' files too."""
    sources = private_files.private_sources(params)
    for dataset in sources.values():
        path = dataset.path
        is_here = path.exists() and path.resolve().is_relative_to(Path.cwd())
        is_settled = dataset.keep_in_git or is_tracked(path) or is_ignored(path)
        if is_here and not is_settled and not _in_dvc(path):
            fetching.track(path)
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
