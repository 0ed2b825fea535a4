"""A helper process that ends our tools and removes their folders once secgauge has ended.

A killed process cannot clean up after itself. So the guardian reads what there is to clean from a
pipe, which the system closes however we end. It runs this file as a script.
"""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

MARK = f"SECGAUGE_TOOL_{secrets.token_hex(6).upper()}"
"""A variable that each tool inherits, by which we find those that left its process group."""


@cache
def _guardian() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", __file__, MARK],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


@contextmanager
def guarded(thing: int | str) -> Iterator[None]:
    """End this process group, or remove this folder, when the context or secgauge ends."""
    pipe = _guardian().stdin
    assert pipe
    line = json.dumps(thing).encode() + b"\n"
    pipe.write(b"+" + line)
    try:
        yield
    finally:
        dispose(thing)
        pipe.write(b"-" + line)


def dispose(thing: int | str) -> None:
    """End a process group, or remove a folder."""
    if isinstance(thing, str):
        shutil.rmtree(thing, ignore_errors=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(thing, signal.SIGKILL)


def end_marked(mark: str, value: str | None = None) -> None:
    """End every process that has this variable, with any value unless one is given."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            found = process.environ().get(mark)
            if found is not None and value in (None, found):
                process.kill()


def _watch(mark: str) -> None:
    things = set()
    for line in sys.stdin:
        if line.startswith("+"):
            things.add(json.loads(line[1:]))
        else:
            things.discard(json.loads(line[1:]))
    for group in (thing for thing in things if isinstance(thing, int)):
        dispose(group)
    try:
        end_marked(mark)
    finally:
        for folder in (thing for thing in things if isinstance(thing, str)):
            dispose(folder)


if __name__ == "__main__":
    _watch(sys.argv[1])
