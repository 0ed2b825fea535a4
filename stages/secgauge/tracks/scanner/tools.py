"""Running a scanner once over a batch of fixtures."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from secgauge.core.errors import BadInput, Incomplete


@contextmanager
def laid_out(inputs: pl.DataFrame) -> Iterator[tuple[Path, dict[str, str]]]:
    """A folder of the fixtures, and the case that each path in it holds.

    Neither a path nor the order of the paths follows the ids, which often tell the label.
    """
    shuffled = inputs.sort(pl.col("text").hash(), "filename", "case_id")
    with TemporaryDirectory() as name:
        folder, cases = Path(name).resolve(), {}
        for number, row in enumerate(shuffled.iter_rows(named=True)):
            path = f"{number}/{row['filename']}"
            (folder / str(number)).mkdir()
            (folder / path).write_bytes(row["text"].encode())
            cases[path] = row["case_id"]
        yield folder, cases


def capture(words: Sequence[str], install: str, timeout: float, folder: Path | None = None) -> str:
    """What a tool prints. A crash or a timeout is raised, so it is never taken for silence."""
    # The tool that was installed with secgauge comes before any other on PATH.
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    program = shutil.which(words[0], path=places)
    if program is None:
        raise BadInput(f"{words[0]} is not installed; run `{install}`")
    try:
        done = subprocess.run(
            [program, *words[1:]],
            cwd=folder,
            # In another locale, a tool written in Python skips the files that it cannot decode.
            env=os.environ | {"PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Incomplete(
            f"{words[0]} did not finish within its `timeout` of {timeout:g} s"
        ) from None
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2][:300]
        raise Incomplete(f"{words[0]} failed with exit code {done.returncode}: {last}")
    return done.stdout
