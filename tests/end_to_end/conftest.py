import pytest

from tests.support.workspace import Workspace


@pytest.fixture
def empty(tmp_path):
    """A repository in which nothing has run."""
    fresh = Workspace.unpacked(tmp_path / "empty")
    (fresh / "dvc.lock").unlink()
    fresh.commit()
    return fresh
