"""The public datasets that `secgauge add` knows, each at the commit that we have read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Baseline:
    """Recorded answers that come with a suite."""

    name: str
    kind: str
    path: str


@dataclass(frozen=True)
class Suite:
    """Its name is also its `format`. Paths are the repository's."""

    url: str
    commit: str
    licence: str
    labelled_by: str
    paths: Sequence[str]
    tracks: Sequence[str]
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    """By track."""


_CURATED = "datasets/curated-2025-08-18"
_HAIKU = "evals/baselines/leaderboard/claude-haiku-max-judged"

SUITES = {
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
