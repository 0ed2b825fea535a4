"""secgauge as a user installs it, in a clean environment. This needs a package index."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.files import ROOT, snapshot
from tests.support.workspace import Workspace

pytestmark = pytest.mark.live


@pytest.fixture
def repository(tmp_path):
    """The checkout as it is, committed."""
    words = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    copy = Workspace(tmp_path / "repository")
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    copy.commit()
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_repro_work_without_the_checkout(repository, tmp_path, source):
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
