"""secgauge as a user installs it, in a clean environment. This needs a package index."""

import os
import shutil
import sys

import pytest

from tests.support.files import ROOT, snapshot
from tests.support.workspace import Workspace

pytestmark = pytest.mark.live


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_repro_work_without_the_checkout(tmp_path, source):
    repository = Workspace.of_checkout(tmp_path / "repository")
    home, team = Workspace(tmp_path), Workspace(tmp_path / "our team")
    home.call(sys.executable, "-m", "venv", "environment")
    clean = {"PATH": f"{tmp_path}/environment/bin{os.pathsep}{os.defpath}", "PYTHONPATH": ""}
    if source == "wheel":
        home.call("pip", "wheel", "--no-deps", repository.path, **clean)
        (wheel,) = tmp_path.glob("secgauge-*.whl")
        given, pinned = wheel, wheel.as_uri()
    else:
        given = f"git+{repository.path.as_uri()}"
        pinned = f"{given}@{repository.call('git', 'rev-parse', 'HEAD').strip()}"
    home.call("pip", "install", "--no-compile", "-c", ROOT / "requirements.lock", given, **clean)
    shutil.rmtree(repository.path)

    home.call("secgauge", "init", team.path, **clean)
    assert f"secgauge @ {pinned} " in (team / "requirements.lock").read_text()
    assert "score-advisory" in team.repro(**clean)
    assert "up to date" in team.call("dvc", "status", **clean)
    ours, theirs = (
        {path.relative_to(root): text for path, text in snapshot(root / "metrics").items()}
        for root in (team.path, ROOT)
    )
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []
