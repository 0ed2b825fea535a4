"""Refusing results that are out of date, in a workspace or in a run's folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import write_files
from secgauge.pipeline.layout import BOARD

_UNFINISHED = "UNFINISHED"
_NOTICE = b"The latest run into this folder did not finish. These results are an earlier run's.\n"


def refuse_stale(track_names: Sequence[str] = tracks.TRACKS) -> None:
    """Raise if anything that these tracks' scores rest on has changed since they were made."""
    if stale := _stale_stages([f"score-{name}" for name in track_names]):
        raise BadInput(
            f"the workspace has changed since {stale[0]} ran; run `dvc repro`, "
            "or `dvc pull` if git brought the change"
        )


def _stale_stages(targets: Sequence[str]) -> list[str]:
    """Those of the targets, and of the stages before them, whose files changed since they ran.

    A file that was never pulled has not changed.
    """
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            status = repo.status(targets, with_deps=True, check_updates=False)
    except DvcException as error:
        raise BadInput(f"DVC cannot read this workspace ({error}); run `dvc status`") from None
    return [
        stage
        for stage, changes in status.items()
        for change in changes
        if isinstance(change, dict)
        and any(
            how == "modified" or isinstance(how, dict)
            for files in change.values()
            for how in files.values()
        )
    ]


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
