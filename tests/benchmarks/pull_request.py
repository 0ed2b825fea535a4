"""What `secgauge pr` adds to two runs of the tool itself, on 1,000 cases. It may add 3 s.

python -m tests.benchmarks.pull_request
"""

import os
import tempfile
from pathlib import Path

from tests.benchmarks.timing import median, timed
from tests.support.files import write
from tests.support.repository import Repository, cases

CASES, ROUNDS, MOST_SECONDS = 1000, 5, 3


def main():
    with tempfile.TemporaryDirectory() as name:
        repository = Repository(Path(name, "repository"), count=CASES)
        repository.rule("sudo", "sudo step1")
        repository.branch().rule("sudo", "sudo")
        for each in cases(CASES):
            write(Path(name, "cases", each["id"], "Dockerfile"), each["text"])
        scan = ["python", "src/scan.py", Path(name, "cases")]
        tool = median([timed(scan, repository.top, "ruleId") for _ in range(ROUNDS)])
        start = os.times()
        whole = median([timed(["secgauge", "pr"], repository.top, "better") for _ in range(ROUNDS)])
        end = os.times()
    cpu = end.children_user + end.children_system - start.children_user - start.children_system
    print(f"processor time of pr, with both runs of the tool: {cpu / ROUNDS:.2f} s")
    added = whole.seconds - 2 * tool.seconds
    print(f"one run of the tool: {tool}; secgauge pr: {whole}; added: {added:.2f} s")
    assert added <= MOST_SECONDS


if __name__ == "__main__":
    main()
