"""Bringing in the files that params.yaml names and DVC tracks, where a checkout lacks them."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text, write_files
from secgauge.core.git import git
from secgauge.pipeline.lock import LOCK, Locked
from secgauge.pipeline.params import read_yaml


def restore(top: Path, workspace: Path, params: Any, real_top: Path, home: Path) -> list[Path]:
    """Write the missing files into the checkout at `top`. Returns those that are nowhere.

    They come from the user's own tree, `real_top`, if its copy has the same hash, and else from
    the cache or the remote of the workspace `home`.
    """
    named = {Path(os.path.normpath(workspace / word)) for word in _words(params)}
    store, lost = Locked("", LOCK), []
    for path, md5 in _tracked(top):
        wanted = any(it.is_relative_to(path) or path.is_relative_to(it) for it in named)
        if path.exists() or not wanted:
            continue
        copy = real_top / path.relative_to(top)
        if copy.exists() and _md5(copy) == md5:
            path.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if copy.is_dir() else shutil.copy)(copy, path)
            continue
        with chdir(home):
            files = _fetch(store, path.name, md5)
        if files is None:
            lost.append(path)
        else:
            write_files(path.parent, files)
    return lost


def _words(value: Any) -> Iterator[str]:
    """Whatever may be a path: each text in params.yaml, and each word of a command."""
    if isinstance(value, str) and value:
        yield from (value, *(word.rpartition("=")[2] or word for word in value.split()))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)


def _tracked(top: Path) -> Iterator[tuple[Path, str]]:
    names = git("-C", str(top), "ls-files", "-zco", "--exclude-standard", "*.dvc") or b""
    for file in (top / name for name in os.fsdecode(names).split("\0")):
        if not file.is_file():
            continue
        try:
            outs = read_yaml(read_text(file), file.relative_to(top))["outs"]
            found = [(file.parent / out["path"], out["md5"]) for out in outs if "md5" in out]
        except (LookupError, TypeError):
            raise BadInput(f"{file.relative_to(top)} is not as DVC wrote it; restore it") from None
        yield from ((it.resolve(), md5) for it, md5 in found if it.resolve().is_relative_to(top))


def _md5(path: Path) -> str:
    """The hash that DVC gives a file or a folder."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "md5").hexdigest()
    names = sorted(it.relative_to(path).as_posix() for it in path.rglob("*") if it.is_file())
    listing = json.dumps([{"md5": _md5(path / name), "relpath": name} for name in names])
    return f"{hashlib.md5(listing.encode()).hexdigest()}.dir"


def _fetch(store: Locked, name: str, md5: str) -> dict[str, bytes] | None:
    """An output's files by their paths from its parent folder. None unless all are there."""
    if (content := store.fetch(md5)) is None:
        return None
    if not md5.endswith(".dir"):
        return {name: content}
    files = {}
    for entry in json.loads(content):
        if ".." in Path(entry["relpath"]).parts or (content := store.fetch(entry["md5"])) is None:
            return None
        files[f"{name}/{entry['relpath']}"] = content
    return files
