import pytest

from tests.support.tools import Agent


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """The current folder is then an empty one, in which to make a repository."""
    made = Agent(tmp_path)
    monkeypatch.setenv("CALLS", str(made.log))
    # Python takes a file of the same size and second for unchanged.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    (tmp_path / "my repo").mkdir()
    monkeypatch.chdir(tmp_path / "my repo")
    return made
