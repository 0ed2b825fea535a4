"""Refusing results that are out of date, in a workspace or in a run's folder."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text, write_files
from secgauge.pipeline.dvc_file import read_pipeline, refuse_unstaged, staged_tracks
from secgauge.pipeline.layout import BOARD, OUT
from secgauge.pipeline.lock import LOCK, Locked
from secgauge.pipeline.params import load_params
from secgauge.pipeline.plan import fingerprints
from secgauge.tracks.settings import TrackSettings

_UNFINISHED = "UNFINISHED"
_NOTICE = b"The latest run into this folder did not finish. These results are an earlier run's.\n"


def refuse_stale(track_names: Sequence[str] = tracks.TRACKS) -> None:
    """Raise if anything that these tracks' scores rest on has changed since they were made."""
    pipeline = read_pipeline()
    staged = [name for name in staged_tracks(pipeline) if name in track_names]
    stale = _changed_stages([f"score-{name}" for name in staged] or ["plan"])
    # DVC reruns `plan` on any doubt, or always. What counts is whether it would write other plans.
    if "plan" in stale:
        params = load_params(track_names)
        refuse_unstaged(pipeline, params)
        if _plans_are_locked({name: params[name] for name in staged}):
            stale.remove("plan")
    if stale:
        raise BadInput(
            f"the workspace has changed since {stale[0]} ran; run `dvc repro`, "
            "or `dvc pull` if git brought the change"
        )


def _plans_are_locked(params: Mapping[str, TrackSettings]) -> bool:
    """Whether today's fingerprints are those in dvc.lock, which a clone has without any pull."""
    locked = Locked(read_text(LOCK) if LOCK.exists() else "", LOCK).hashes
    return all(
        locked.get((OUT / track / "plan").as_posix()) == _folder_hash(files)
        for track, files in fingerprints(params).items()
    )


def _folder_hash(files: Mapping[str, bytes]) -> str:
    """The hash that DVC gives a folder of these files: that of a sorted list of their hashes."""
    listing = [{"md5": _md5(files[name]), "relpath": name} for name in sorted(files)]
    return f"{_md5(json.dumps(listing).encode())}.dir"


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _changed_stages(targets: Sequence[str]) -> list[str]:
    """Those of the targets, and of the stages before them, that DVC takes for changed.

    A file that was never pulled has not changed.
    """
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            status = repo.status(targets, with_deps=True, check_updates=False)
    except DvcException as error:
        raise BadInput(f"DVC cannot read this workspace ({error}); run `dvc status`") from None
    return [stage for stage, changes in status.items() if any(map(_is_change, changes))]


def _is_change(entry: str | Mapping[str, Mapping[str, object]]) -> bool:
    """An entry of `dvc status` is a remark, or the state of each file. Params have a mapping."""
    if isinstance(entry, str):
        return entry == "always changed"
    states = [state for files in entry.values() for state in files.values()]
    return any(state == "modified" or isinstance(state, dict) for state in states)


@contextmanager
def replacing_results(out: Path) -> Iterator[None]:
    """Mark the results in a run's folder as out of date until the block has succeeded.

    The mark is written first, so that it is there after a kill too.
    """
    folders = [out, out / "baseline"]
    for folder in folders:
        if (folder / BOARD).is_file():
            write_files(folder, {_UNFINISHED: _NOTICE})
    yield
    for folder in filter(Path.is_dir, folders):
        (folder / _UNFINISHED).unlink(missing_ok=True)


def refuse_unfinished(folder: Path) -> None:
    if (folder / _UNFINISHED).exists():
        raise BadInput(
            f"the latest run into {folder} did not finish, so its results are an earlier run's; "
            f"run it again, or delete {folder / _UNFINISHED} to read the earlier ones"
        )
