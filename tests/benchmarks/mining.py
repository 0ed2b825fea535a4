"""`secgauge mine` beside PyDriller, on the latest commits whose message has "fix", merges apart.

    python tests/benchmarks/mining.py REPO... [--commits 200] [--rounds 3] [--scale]

PyDriller must be importable, except with --scale, which times `secgauge mine` on longer histories.
Each contender is a new process, so start-up counts, and so does the CPU time of its git processes.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def pydriller(repository, commits, wanted=lambda path: True):
    from pydriller import Git

    git = Git(repository)
    files = (file for name in commits for file in git.get_commit(name).modified_files)
    return sum(len(it.changed_methods) for it in files if wanted(it.new_path or it.old_path))


def pydriller_on_our_files(repository, commits):
    from secgauge.mining.exclusions import Exclusions

    rules = Exclusions(b"", (), ())
    return pydriller(repository, commits, lambda path: rules.reason(path) is None)


def changed_functions(path, commits):
    from secgauge.mining.changes import find_changes
    from secgauge.mining.exclusions import Exclusions
    from secgauge.mining.repository import Repository
    from secgauge.mining.sources import Sources

    repository, sources, rules = Repository(Path(path)), Sources(), Exclusions(b"", (), ())
    count = 0
    for commit in map(repository.commit, commits):
        parent = repository.commit(commit.parents[0])
        count += len(find_changes(repository, parent, commit, sources, rules).changed)
    repository.close()
    return count


CONTENDERS = {
    "PyDriller": pydriller,
    "PyDriller, on the files that secgauge reads": pydriller_on_our_files,
    "secgauge, changed functions": changed_functions,
}


def measure(command):
    """Wall seconds, CPU seconds, and the largest process's peak memory in MiB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(repository, count, rounds, contenders, folder):
    search = ["rev-list", f"-{count}", "--no-merges", "--min-parents=1", "-i", "--grep=fix", "HEAD"]
    commits = subprocess.check_output(["git", "-C", repository, *search], text=True).split()
    listed, out = folder / "commits.txt", folder / "pairs.jsonl"
    listed.write_text("\n".join(commits))
    commands = {name: [sys.executable, __file__, name, repository, listed] for name in contenders}
    commands["secgauge mine"] = ["secgauge", "mine", repository, "--commits", listed, "--out", out]
    runs = [{name: measure(each) for name, each in commands.items()} for _ in range(rounds)]
    for name in commands:
        wall, cpu, peak = map(statistics.median, zip(*(run[name] for run in runs), strict=True))
        print(f"{len(commits)} commits | {name} | {wall:.1f} s | ", end="")
        print(f"{cpu:.2f} s CPU | {peak:.0f} MiB", flush=True)
    with out.open("rb") as file:
        print(f"{sum(1 for _ in file)} pairs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", action="store_true")
    given = parser.parse_args()
    for repository in given.repositories:
        print(repository)
        with tempfile.TemporaryDirectory() as name:
            # PyDriller writes to a repository's configuration, so all get a copy.
            folder, copy = Path(name), Path(name, "copy")
            subprocess.run(["git", "clone", "-qn", "--shared", repository, copy], check=True)
            for count in (500, 1000, 2000) if given.scale else (given.commits,):
                compare(copy, count, given.rounds, () if given.scale else CONTENDERS, folder)


if __name__ == "__main__":
    if len(sys.argv) == 4 and sys.argv[1] in CONTENDERS:
        CONTENDERS[sys.argv[1]](sys.argv[2], Path(sys.argv[3]).read_text().split())
    else:
        main()
