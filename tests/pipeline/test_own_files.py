"""A repository's own files, beside those of its workspace."""

import subprocess
from pathlib import Path

import pytest

from secgauge.core.errors import Incomplete
from secgauge.execute.git import Repository
from secgauge.pipeline.revisions import Revision


def test_a_repository_s_own_metrics_are_not_taken_for_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ours = [Path("metrics/plots/curve.json"), Path("metrics/scanner/cases/rules.json")]
    for path in (*ours, Path("metrics/coverage.json"), Path("metrics/ci/nightly/times.json")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add metrics"]):
        subprocess.run([*git, *words], check=True)
    assert Revision().metric_files() == Revision("HEAD").metric_files() == ours


def test_a_codebase_folder_that_is_missing_is_named_as_such(tmp_path):
    with pytest.raises(Incomplete, match="no such folder; write its path from the workspace"):
        Repository(str(tmp_path / "vault"), tmp_path / "cache").resolve("HEAD")
