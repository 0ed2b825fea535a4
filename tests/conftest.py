import os
import sysconfig
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.files import ROOT
from tests.support.server import Server
from tests.support.workspace import Workspace

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=80)
settings.load_profile("quick")

DATASETS = Path(os.environ.get("SECGAUGE_DATASETS", ROOT.parent / "shared/datasets")).resolve()
FOREIGN = ("OPENAI_", "ANTHROPIC_", "OLLAMA_", "CLAUDE", "DVC_", "GIT_", "SECGAUGE_")


def pytest_addoption(parser):
    parser.addoption("--write-goldens", action="store_true", help="Write tests/released/goldens.")


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    """No key, address, proxy or configuration of this machine reaches a test."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(FOREIGN) or name.upper().endswith(("_API_KEY", "_PROXY")):
                patch.delenv(name)
        # `secgauge pr` pays on other terms in CI, and the tests of that set it themselves.
        patch.delenv("CI", raising=False)
        for name in ("DVC_SITE_CACHE_DIR", "DVC_GLOBAL_CONFIG_DIR", "DVC_SYSTEM_CONFIG_DIR"):
            patch.setenv(name, str(home / name))
        (home / "gitconfig").write_text("[user]\nname = tests\nemail = tests@example.invalid\n")
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        # Each stage of each copy would compile the package again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def reproduced(tmp_path_factory):
    """A fresh clone, after its first `dvc repro`."""
    origin = Workspace.unpacked(tmp_path_factory.mktemp("origin"))
    origin.commit()
    clone = origin.clone(tmp_path_factory.mktemp("clone"))
    clone.first_run = clone.repro()
    return clone


@pytest.fixture
def workspace(reproduced, tmp_path):
    return reproduced.copy(tmp_path / "work space")


@pytest.fixture
def datasets():
    if not DATASETS.is_dir():
        pytest.skip("the real datasets are absent; SECGAUGE_DATASETS names their folder")
    return DATASETS
