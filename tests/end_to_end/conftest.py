import pytest

from tests.support.workspace import Workspace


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
def empty(tmp_path):
    """A repository in which nothing has run."""
    fresh = Workspace.unpacked(tmp_path / "empty")
    (fresh / "dvc.lock").unlink()
    fresh.commit()
    return fresh
