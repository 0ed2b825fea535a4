"""Scoring all of RealVuln's stored reports, beside the suite's own score.py.

    python -m tests.benchmarks.realvuln COPY

COPY is a copy of kolega-ai/Real-Vuln-Benchmark. Its score.py is run, and writes into it.
secgauge gives intervals and slices too. CPU time is shown, since a busy machine stretches the rest.
"""

import resource
import sys
from pathlib import Path

from tests.benchmarks.timing import timed

ROUNDS = 3


def score_all(suite):
    from secgauge import tracks
    from secgauge.pipeline.evaluation import Evaluation
    from secgauge.runner.work import Runner

    tools = sorted({folder.name for folder in suite.glob("scan-results/*/*/")})
    systems = {
        tool.replace(".", "-"): {
            "kind": "findings",
            "path": f"{suite}/scan-results/{{case}}/{tool}",
        }
        for tool in tools
    }
    datasets = {"realvuln": {"path": suite / "ground-truth", "format": "realvuln"}}
    settings = tracks.settings_model("scanner")(datasets=datasets, systems=systems)
    evaluation = Evaluation(tracks.load("scanner"), settings, Runner(suite / "journal"))
    for name in systems:
        print(name, evaluation.score(name, "realvuln").values["f2_of_answered_ci_low"])


def measured(commands, folder, must_print):
    """Seconds, CPU seconds and the most megabytes of some commands in a row."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = cpu()
    runs = [timed(words, folder, must_print) for words in commands]
    return sum(it.seconds for it in runs), cpu() - before, max(it.megabytes for it in runs)


def main(suite):
    theirs = [
        [sys.executable, "score.py", "--repo", folder.name, "--all-scanners", "--runs"]
        for folder in sorted(suite.glob("ground-truth/*/"))
    ]
    ours = [[sys.executable, "-m", __spec__.name, suite, "--score"]]
    contenders = {"score.py": (theirs, suite, "F2"), "secgauge": (ours, Path.cwd(), r"snyk 0\.\d")}
    for name, contender in contenders.items():
        rounds = [measured(*contender) for _ in range(ROUNDS)]
        seconds, cpu, megabytes = (sorted(each)[ROUNDS // 2] for each in zip(*rounds, strict=True))
        print(f"{name}: {seconds:.2f} s, {cpu:.2f} s of CPU, {megabytes:.0f} MB")


if __name__ == "__main__":
    (score_all if "--score" in sys.argv else main)(Path(sys.argv[1]).resolve())
