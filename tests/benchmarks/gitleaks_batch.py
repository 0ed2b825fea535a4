"""The whole `secgauge run` beside one gitleaks process for each snippet.

python tests/benchmarks/gitleaks_batch.py DATA [FORMAT]     with gitleaks on PATH
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

ROUNDS = 5
GITLEAKS = ["gitleaks", "detect", "--no-git", "--redact", "--no-banner", "--exit-code", "0"]


def seconds(commands):
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main(data, format=None):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        batch = ["secgauge", "run", "scanner", "--data", data, "--system", "gitleaks"]
        batch += ["--out", folder / "out", *(["--format", format] if format else [])]
        seconds([batch])
        singles = []
        for number, text in enumerate(pl.read_parquet(folder / "out/cases.parquet")["text"]):
            (folder / str(number)).mkdir()
            (folder / f"{number}/snippet.txt").write_bytes(text.encode())
            report = ["-f", "sarif", "-r", folder / "report"]
            singles.append([*GITLEAKS, "--source", folder / str(number), *report])
        times = [(seconds([batch]), seconds(singles)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    print(
        f"{len(singles)} snippets: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f} times"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
