"""`secgauge init` in a repository that has files, habits and a tool of its own."""

import subprocess
from pathlib import Path

import pytest

from secgauge import tracks
from secgauge.pipeline.params import load_params
from tests.support.cli import secgauge
from tests.support.files import advisories, advisory, jsonl, snapshot, write
from tests.support.workspace import Team

THEIRS = {
    ".gitignore": "*.log\r\n*.lock\r\n!requirements.lock\r\n/data/*\r\n!/data/theirs.csv",
    ".gitattributes": "*.png binary\n",
    ".github/workflows/test.yml": "on: push\n",
    "requirements.lock": "theirs==1\n",
    "schemas/params.json": "{}",
    "data/theirs.csv": "a\n",
    "data/raw/ignored.txt": "a\n",
    "metrics/latency.json": "{}",
    "scripts/local_models.py": "",
}
SECRET = {"id": "a", "family": "secrets", "text": "x", "expected": []}


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True, check=True).stdout


def untracked():
    return git("ls-files", "--others", "--exclude-standard").splitlines()


def contents():
    return {path: text for path, text in snapshot(".").items() if ".git" not in path.parts}


@pytest.fixture(autouse=True)
def team(own_folder, monkeypatch):
    Path("tool").mkdir()
    monkeypatch.chdir("tool")
    for name, text in THEIRS.items():
        write(name, text)
    advisories(4, "tests/cases.jsonl")
    jsonl("tests/secrets.jsonl", [SECRET])
    write("src/prompt.jinja", "{{ description }}")
    repository = Team(Path.cwd())
    repository.commit()
    return repository


def init(*words, folder=".", track="advisory", data="tests/cases.jsonl"):
    done = secgauge("init", folder, "--track", track, "--data", data, *words)
    assert done.code == 0, done.stderr
    return done


def test_it_adds_few_files_keeps_the_users_and_runs(team):
    team.call("dvc", "init")
    team.call("dvc", "config", "core.autostage", "false")
    config = Path(".dvc/config").read_text()
    assert "secgauge pr" in init("--system", "keywords").stdout
    assert set(untracked()) == {
        *("params.yaml", "dvc.yaml", "secgauge.schema.json", "secgauge-requirements.lock"),
        ".github/workflows/secgauge.yml",
    }
    assert team.repro() == {
        *("locate", "prepare-advisory@cases", "predict-advisory@keywords", "score-advisory")
    }
    assert secgauge("upgrade").stdout == "Up to date.\n"
    assert Path(".dvc/config").read_text() == config
    for name, text in THEIRS.items():
        now = Path(name).read_bytes().decode()
        assert now.startswith(text) if name in (".gitignore", ".gitattributes") else now == text
    assert git("check-attr", "--all", "tests/cases.jsonl", "requirements.lock") == ""
    assert "dvc.lock" in untracked()


@pytest.mark.parametrize("ci", ["github", "gitlab"])
@pytest.mark.parametrize(("record", "name"), [(SECRET, "s.jsonl.dvc"), (advisory(1), "s.jsonl")])
def test_outside_data_reaches_git_past_a_rule_that_ignores_data(ci, record, name):
    track = "scanner" if record is SECRET else "advisory"
    init("--ci", ci, track=track, data=jsonl("../s.jsonl", [record]))
    assert [each for each in untracked() if each.startswith("data/")] == [
        f"data/raw/{track}/s/{name}"
    ]
    assert len(untracked()) <= 12


def test_large_text_goes_under_dvc():
    init(data=jsonl("big.jsonl", [advisory(1, description="word " * 1_100_000)]))
    assert {"big.jsonl", "big.jsonl.dvc"} & set(untracked()) == {"big.jsonl.dvc"}


def test_secrets_that_git_tracks_stay_there_with_a_note():
    assert "stays in git" in init(track="scanner", data="tests/secrets.jsonl").stderr
    assert not list(Path("tests").glob("*.dvc"))


def test_a_failure_restores_the_users_files():
    before = contents()
    done = secgauge("init", ".", "--track", "advisory", "--data", "tests/cases.jsonl", "--private")
    assert "git rm -r --cached" in done.error()
    assert contents() == before


@pytest.mark.parametrize("name", ["params.yaml", "dvc.yaml", "metrics/plots/a.png", "data.dvc"])
def test_a_taken_name_gives_the_way_out(name):
    write(name, "")
    before = contents()
    assert "`secgauge init evals`" in secgauge("init", ".", "--track", "advisory").error()
    assert contents() == before


def test_a_workspace_in_a_subfolder_uses_the_repositorys_data_and_tool(team):
    write("params.yaml", "epochs: 3\n")
    write("dvc.yaml", "stages: {}\n")
    team.call("dvc", "init")
    init("--system", "mock", "--set", "prompt=../src/prompt.jinja", folder="evals")
    assert "path: ../tests/cases.jsonl" in Path("evals/params.yaml").read_text()
    assert 'WORKSPACE: "evals"' in Path(".github/workflows/secgauge-evals.yml").read_text()
    assert "score-advisory" in Team(team / "evals").repro()
    assert "a workspace already" in secgauge("init", "evals").error()


@pytest.mark.parametrize("track", tracks.TRACKS)
def test_the_starter_comes_without_the_demonstration_model(track):
    assert secgauge("init", ".", "--track", track).code == 0
    assert "smollm2" not in load_params()[track].systems
    assert [name for name in untracked() if "smollm2" in name] == []
    assert secgauge("stage", "plan").code == 0
