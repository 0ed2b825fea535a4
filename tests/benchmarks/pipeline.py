"""The default pipeline beside DVC's own overhead.

python -m tests.benchmarks.pipeline [ROUNDS]
"""

import json
import sys
import tempfile
from pathlib import Path

from secgauge.core.markdown import Grid, one_line
from tests.benchmarks.timing import median, timed
from tests.support.files import write
from tests.support.workspace import Workspace

REPRO = ["dvc", "repro"]


def empty_stages(folder):
    stages = {
        f"s{n}": {"cmd": f"cp {n}.txt {n + 1}.txt", "deps": [f"{n}.txt"], "outs": [f"{n + 1}.txt"]}
        for n in range(30)
    }
    write(folder / "dvc.yaml", json.dumps({"stages": stages}))
    write(folder / "0.txt", "0")
    for words in (["git", "init"], ["dvc", "init"], REPRO):
        timed(words, folder)
    return folder


def main(folder, rounds=5):
    empty, ours = empty_stages(folder / "empty"), Workspace.unpacked(folder / "ours")
    timed(["git", "init"], ours.path)
    times = {"cold": [timed(REPRO, ours.path)]}
    for number in range(int(rounds)):
        times.setdefault("30 empty stages, nothing changed", []).append(timed(REPRO, empty))
        times.setdefault("nothing changed", []).append(timed(REPRO, ours.path, "up to date"))
        with ours.params() as params:
            params["pairs"]["floors"]["has_bug"] = 0.5 - number / 100
        times.setdefault("one floor changed", []).append(
            timed(REPRO, ours.path, "Running stage 'score")
        )
    unit = median(times["30 empty stages, nothing changed"]).seconds
    rows = [[name, median(it), f"{median(it).seconds / unit:.2f}"] for name, it in times.items()]
    print(Grid(["dvc repro", "median", "times the empty stages"], rows).render(one_line))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *sys.argv[1:])
