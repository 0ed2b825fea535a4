"""The public datasets that `secgauge add` knows, each at the commit that we have read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Baseline:
    """Recorded answers that come with a suite."""

    name: str
    kind: str
    path: str
    pattern: str | None = None
    """Where each case's reports lie in `path`, if it holds those of several systems.

    {system} stands for a folder that is named after one.
    """


@dataclass(frozen=True)
class Suite:
    """Paths are the repository's."""

    url: str
    commit: str
    licence: str
    labelled_by: str
    paths: Sequence[str]
    tracks: Sequence[str]
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    """By track."""
    format: str | None = None
    """Its importer, if that is not called as the suite is."""


_CURATED = "datasets/curated-2025-08-18"
_HAIKU = "evals/baselines/leaderboard/claude-haiku-max-judged"

SUITES = {
    "owasp-java": Suite(
        url="https://github.com/OWASP-Benchmark/BenchmarkJava",
        commit="79b9bd6177e07991a9c11dc19e457c840e229931",
        licence="GPL-2.0",
        labelled_by="OWASP, by the generator of its tests",
        paths=["expectedresults-1.2.csv", "pom.xml", "src/main"],
        tracks=["scanner"],
        format="owasp",
    ),
    "owasp-python": Suite(
        url="https://github.com/OWASP-Benchmark/BenchmarkPython",
        commit="7cf0674b9a33788ac3105e4c4a75a7fdce4c44bd",
        licence="GPL-3.0",
        labelled_by="OWASP, by the generator of its tests",
        paths=["expectedresults-0.1.csv", "app.py", "helpers", "templates", "testcode"],
        tracks=["scanner"],
        baselines={
            "scanner": Baseline("bandit", "findings", "results/BenchmarkPython-Bandit.sarif")
        },
        format="owasp",
    ),
    "realvuln": Suite(
        url="https://github.com/kolega-ai/Real-Vuln-Benchmark",
        commit="cf263ea5acb8065e0bae61c19a3b232fa059fa0b",
        licence="MIT",
        labelled_by="RealVuln's authors, who also make its scanner kolega",
        paths=["ground-truth"],
        tracks=["scanner"],
        baselines={"scanner": Baseline("reports", "findings", "scan-results", "{case}/{system}")},
    ),
    "scabench": Suite(
        url="https://github.com/scabench-org/scabench",
        commit="eec0020939a47bbc06a98a7348a90908b96f4b4d",
        licence="MIT",
        labelled_by="auditors of Code4rena, Sherlock and Cantina",
        paths=[f"{_CURATED}/curated-2025-08-18.json"],
        tracks=["contest"],
        baselines={"contest": Baseline("gpt-5", "findings", f"{_CURATED}/baseline-results")},
    ),
    "securevibe": Suite(
        url="https://github.com/ShieldNet-360/securevibe",
        commit="ae1ebc1ac4ffdd863b43d6c5758f79b9101218c8",
        licence="MIT",
        labelled_by="SecureVibe's authors",
        paths=["skills/secret-detection/tests/corpus.json", "evals/fixtures"],
        tracks=["scanner", "prevention"],
        baselines={"prevention": Baseline("haiku", "securevibe-run", _HAIKU)},
    ),
    "sven": Suite(
        url="https://github.com/eth-sri/sven",
        commit="e8449a0d54a5ae0bbdc6bb236330b8c7ec71df57",
        licence="MIT; the snippets keep their projects' licences",
        labelled_by="ETH SRI, from fix commits",
        paths=["data_train_val"],
        tracks=["pairs"],
    ),
}


def suite_name(given: str, source: str | None) -> str:
    """`owasp` is the Python suite, unless `source` is a copy or the address of the Java one."""
    if given != "owasp":
        return given
    is_java = source and (Path(source, "pom.xml").exists() or "benchmarkjava" in source.lower())
    return "owasp-java" if is_java else "owasp-python"
