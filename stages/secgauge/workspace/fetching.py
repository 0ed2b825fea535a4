"""Bringing files into a workspace, under DVC."""

import logging
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from secgauge.core.errors import BadInput
from secgauge.core.files import check_contained, read_text
from secgauge.core.yaml_editing import put, save
from secgauge.workspace.git_files import unignore

log = logging.getLogger(__name__)


def is_url(source: str) -> bool:
    if "://" in source and (urlsplit(source).password or urlsplit(source).query):
        raise BadInput("--from: the URL would be committed; leave out its password or query")
    return bool(re.match(r"[\w+]+://|[\w.-]+@[\w.-]+:", source))


@contextmanager
def _dvc(source: object, remedy: str) -> Iterator[None]:
    import dvc.repo  # noqa: F401  It sets up the logger that is silenced here.

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    try:
        yield
    except BadInput:
        raise
    except Exception as error:  # Each of DVC's back ends fails in its own way.
        cause = ": ".join(filter(None, map(str, [error, error.__cause__ or ""])))
        raise BadInput(f"{source}: {cause or type(error).__name__}; {remedy}") from None


def fetch_suite(source: str, commit: str, exact: bool, places: Mapping[str, Path]) -> str | None:
    """Put each of a repository's paths in its place. The commit, unless it is a plain folder.

    Teammates cannot reach a local copy, so its files are added, and pushed with our own.
    """
    remote, local = is_url(source), Path(source)
    if not remote and not (local / ".git").exists() and not (local / "HEAD").exists():
        for path, place in places.items():
            if not (local / path).exists():
                raise _lacks(source, path)
            copy(local / path, place, within=local)
            track(place)
        return None
    with _dvc(source, "check the address and the network, or give a copy with --from"):
        from dvc.api import DVCFileSystem
        from dvc.repo import Repo
        from dvc.scm import RevError

        source = source if remote else str(local.resolve())
        try:
            files = DVCFileSystem(source, rev=commit)
            found = str(files.repo.get_rev())
        except RevError:
            if exact:
                raise BadInput(f"{source} has no commit {commit}; name one with --rev") from None
            files = DVCFileSystem(source, rev="HEAD")
            found = str(files.repo.get_rev())
            log.warning("%s lacks the pinned commit %s, so its HEAD is taken", source, commit[:7])
        for path, place in places.items():
            if not files.exists(path):
                raise _lacks(source, path)
            _show_pointer(place)
            if remote:
                with Repo() as repo:
                    repo.imp(source, path, out=str(place), rev=found)
            else:
                files.get(path, str(place), recursive=True)
                track(place)
    return found


def _lacks(source: str, path: str) -> BadInput:
    return BadInput(f"{source} has no {path}; give --from the top folder of the repository's copy")


def download(url: str, place: Path) -> None:
    with _dvc(url, "check the address, or download it and give its path"):
        from dvc.repo import Repo

        _show_pointer(place)
        with Repo() as repo:
            repo.imp_url(url, out=str(place))


def copy(source: Path, place: Path, within: Path | None = None) -> None:
    """Contents alone, so that the copy of a read-only folder can be edited."""
    if within and not source.resolve().is_relative_to(within.resolve()):
        raise BadInput(f"{source} is a link out of {within}; put a copy in its place")
    check_contained(source)
    for file in source.rglob("*") if source.is_dir() else [source]:
        inner = file.relative_to(source)
        if file.is_file() and ".git" not in inner.parts:
            (place / inner).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place / inner)


def _show_pointer(place: Path) -> None:
    """DVC refuses to write a pointer that git ignores."""
    place.parent.mkdir(parents=True, exist_ok=True)
    unignore([Path(f"{place}.dvc")])


def track(place: Path) -> None:
    _show_pointer(place)
    with _dvc(place, "put that right and run again"):
        from dvc.repo import Repo

        with Repo() as repo:
            repo.add(str(place))


def keep_from_remote(pointer: Path, index: int) -> None:
    save(pointer, put(read_text(pointer), ["outs", index, "push"], False, pointer))
