"""Finding the raw files that hold private cases, and refusing to let git or DVC share them."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.digest import digest_path
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text, write_files
from secgauge.core.git import git
from secgauge.pipeline import places
from secgauge.pipeline.params import PARAMS, read_yaml
from secgauge.tracks.settings import Dataset, TrackSettings


def private_sources(params: Mapping[str, TrackSettings]) -> dict[str, Dataset]:
    """The datasets whose file holds private cases, by their key in params.yaml.

    A public dataset is among them if its file is a private one's, or a copy of it.
    """
    datasets = {
        f"{track}.datasets.{name}": dataset
        for track, settings in params.items()
        for name, dataset in settings.datasets.items()
    }
    private = {each.path for each in datasets.values() if each.has_private_rows()}
    return {
        key: dataset
        for key, dataset in datasets.items()
        if any(_same_data(dataset.path, path) for path in private)
    }


def dataset_entries(params: Any) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The track, name and settings of each dataset in a params.yaml that has not been checked."""

    def inside(value: Any, key: str) -> dict[str, Any]:
        found = value.get(key) if isinstance(value, dict) else None
        return found if isinstance(found, dict) else {}

    for track in tracks.TRACKS:
        datasets = inside(inside(params, track), "datasets")
        yield from ((track, name, inside(datasets, name)) for name in datasets)


def is_listed_as_private(path: Path) -> bool:
    """Whether the workspace around the current folder says that this file holds private cases."""
    home = places.workspace() or Path()
    if not (home / PARAMS).is_file():
        return False
    params = read_yaml(read_text(home / PARAMS), home / PARAMS)
    for track, _, entry in dataset_entries(params):
        # Only two of its keys matter here, so a mistake in another stops nothing.
        dataset = tracks.settings_model(track).dataset_model.model_construct(**entry)
        if dataset.has_private_rows() and _same_data(path, home / str(entry.get("path"))):
            return True
    return False


def keep_out_of_git(folder: Path, names: Collection[str]) -> None:
    """Have git ignore these files of a folder. Raises if it tracks one of them already."""
    can_ask = folder.is_dir() and shutil.which("git")
    if can_ask and (tracked := git("-C", str(folder), "ls-files", "--", *names)):
        first = folder / os.fsdecode(tracked.splitlines()[0])
        raise BadInput(
            f"--out: git tracks {first}, which would hold private results; "
            "choose another folder, or `git rm --cached` its files"
        )
    path = folder / ".gitignore"
    lines = read_text(path).splitlines() if path.exists() else ["/.gitignore"]
    lines += [f"/{name}" for name in sorted(names) if f"/{name}" not in lines]
    write_files(folder, {path.name: "".join(f"{line}\n" for line in lines).encode()})


def _same_data(one: Path, other: Path) -> bool:
    """Whether all the files of one are among the other's. Sizes come first, as they cost less."""
    if one == other:
        return True
    files = [files_under(one), files_under(other)]
    for describe in (os.path.getsize, digest_path):
        fewer, more = sorted(({describe(file) for file in each} for each in files), key=len)
        if not fewer or not fewer <= more:
            return False
    return True


def files_under(path: Path) -> list[Path]:
    return [file for file in (path, *path.rglob("*")) if file.is_file()]


def pushed_outputs(paths: Collection[Path]) -> Iterator[tuple[Path, Path, int]]:
    """Where `dvc push` would upload some of a path: the path, DVC's file and the output's index."""
    for path, dvc_file, index, output in cached_outputs(paths):
        if output.can_push:
            yield path, dvc_file, index


def cached_outputs(paths: Collection[Path]) -> Iterator[tuple[Path, Path, int, Any]]:
    """Where DVC keeps some of a path: the path, DVC's file, the output's index and the output."""
    if not paths:
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            stages = list(repo.index.stages)
    except DvcException as error:
        raise BadInput(f"DVC cannot read this workspace ({error}); run `dvc status`") from None
    for stage in stages:
        for index, output in enumerate(stage.outs):
            for path in paths:
                if output.use_cache and _overlap(path, Path(output.fs_path)):
                    yield path, Path(os.path.relpath(stage.path)), index, output


def _overlap(one: Path, other: Path) -> bool:
    """Whether one lies in the other, as written or with links followed."""
    spellings = [
        (Path(os.path.abspath(one)), Path(os.path.abspath(other))),  # noqa: PTH100
        (one.resolve(), other.resolve()),
    ]
    return any(a.is_relative_to(b) or b.is_relative_to(a) for a, b in spellings)


def refuse_in_git(sources: Mapping[str, Dataset]) -> None:
    """Raise if git tracks a private file, or would after `git add .`."""
    allowed = {dataset.path.resolve() for dataset in sources.values() if dataset.keep_in_git}
    for key, dataset in sources.items():
        path = dataset.path.resolve()
        if path in allowed:
            continue
        options = ("-z", "--cached", "--others", "--exclude-standard")
        names = (git("ls-files", *options, "--", f":(literal){path}") or b"").split(b"\0")
        if any(name and not name.endswith((b".dvc", b".gitignore")) for name in names):
            raise BadInput(
                f"{PARAMS}: {key}: {dataset.path} holds private cases, and git would share it; "
                f"run `git rm -r --cached --ignore-unmatch {dataset.path}` and list it in "
                ".gitignore or, if all who can read this repository may see it, set the "
                "dataset's `keep_in_git` to true"
            )


def refuse_shared(params: Mapping[str, TrackSettings]) -> None:
    """Raise if git or `dvc push` would share a file that holds private cases."""
    sources = private_sources(params)
    refuse_in_git(sources)
    for path, dvc_file, _ in pushed_outputs([dataset.path for dataset in sources.values()]):
        raise BadInput(
            f"{path} holds private cases, and `dvc push` would upload it; add `push: false` to "
            f"its entry under `outs` in {dvc_file}, and delete any copy that was pushed before"
        )
