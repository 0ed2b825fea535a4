"""Timing whole processes."""

import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Timed:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(words, folder, must_print="", **variables):
    """A run that fails, or that does not print a match of `must_print`, has no time."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)),
            cwd=folder,
            env=os.environ | {"DVC_NO_ANALYTICS": "1"} | variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        log.seek(0)
        printed = log.read()
    assert status == 0 and re.search(must_print, printed), f"{words}\n{printed[-3000:]}"
    return Timed(seconds, usage.ru_maxrss / 1024)


def median(runs):
    return sorted(runs)[len(runs) // 2]
