"""A job on a worker that shares no disk with us.

It runs in a process of its own, in a folder that holds the system's files under the paths that
its settings name. A worker's threads could not each have such a folder.
"""

import asyncio
import inspect
import io
import os
import pickle
import subprocess
import sys
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import secgauge
from secgauge.core.digest import digest_path
from secgauge.core.errors import BadInput, Incomplete, SecgaugeError


def pack(paths: Mapping[str, Path]) -> bytes:
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w", dereference=True) as archive:
        for name, path in paths.items():
            archive.add(path, name)
    return sink.getvalue()


def _unpack(content: bytes, folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.extractall(folder, filter="data")


@dataclass(frozen=True)
class Folder:
    """An argument that reaches a worker with its content."""

    path: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self.path.name, pack({self.path.name: self.path}))


def _arrived(name: str, content: bytes) -> Folder:
    parent = Path(mkdtemp()).resolve()
    _unpack(content, parent)
    return Folder(parent / name)


@cache
def _code() -> str:
    return digest_path(Path(secgauge.__file__).parent)


def order(job: Callable[..., Any], arguments: tuple[object, ...]) -> tuple[str, bytes]:
    return _code(), pickle.dumps((job, arguments))


def execute(files: bytes, order: tuple[str, bytes]) -> bytes:
    if order[0] != _code():
        return pickle.dumps(BadInput("a worker has another secgauge than this; install this one"))
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home, result = Path(scratch, "home"), Path(scratch, "result")
        home.mkdir()
        _unpack(files, home)
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, str(result)],
            input=order[1],
            cwd=home,
            env=os.environ | {"TMPDIR": scratch},
            check=False,
        )
        if done.returncode:
            return pickle.dumps(
                Incomplete(f"a job exited with {done.returncode}; see its worker's log")
            )
        return result.read_bytes()


def outcome(content: bytes) -> Any:
    if isinstance(result := pickle.loads(content), SecgaugeError):
        raise result
    return result


def _main() -> None:
    job, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = job(*arguments)
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
    except SecgaugeError as error:
        result = error
    Path(sys.argv[1]).write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    _main()
