"""A program runs the code of the checkout that it is measured for."""

import json
import os
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest

from tests.support.cli import arguments
from tests.support.contests import git
from tests.support.files import write
from tests.support.tools import PIP, PROJECT, SERVE, cases, commit, install
from tests.support.workspace import Team

LEVEL = "src/agent/level.txt"


@pytest.fixture(params=["path", "finder"])
def editable(request, agent, monkeypatch):
    """The agent, installed as hatchling and as setuptools do it."""
    commit(PROJECT)
    monkeypatch.setenv("STYLE", request.param)
    environment = Path("../environment").resolve()
    monkeypatch.setenv("PATH", install(environment, "-e", "."), prepend=os.pathsep)
    return agent


def test_each_checkout_runs_its_own_code(editable, tmp_path, monkeypatch):
    assert editable.is_right("agent")
    git(".", "worktree", "add", "--quiet", "../linked")
    git(".", "clone", "--quiet", ".", "../second")
    for name, level in (("linked", "low"), ("second", "moderate")):
        with chdir(f"../{name}"):
            write(LEVEL, level)
            assert not editable.is_right("agent")
            assert not editable.is_right("python -m agent.cli")
            assert "`setup: " in editable.run("python -I -m agent.cli").error()
    shutil.copytree(".", "../base", ignore=shutil.ignore_patterns(".git", "levels.py", "out"))
    monkeypatch.setenv("SECGAUGE_ORIGINAL_TREE", str(Path.cwd()))
    with chdir("../base"):
        assert "No module named 'agent.levels'" in editable.run("agent").error(3)


def test_a_queued_experiment_is_scored_with_its_own_prompt(editable, tmp_path):
    system = ("--system", "command:agent", "--ci", "none")
    team = Team.init(".", "--track", "advisory", "--data", cases(tmp_path), *system)
    team.repro()
    team.commit()
    write(LEVEL, "low")
    team.call("dvc", "exp", "run", "--queue", "--name", "weak")
    write(LEVEL, "high")
    team.call("dvc", "exp", "run", "--run-all")
    (metrics,) = [it for it in Path("metrics").rglob("*.json") if "control" not in it.name]
    assert json.loads(metrics.read_text())["severity_accuracy"] == 1
    commit_of = git(".", "for-each-ref", "--format=%(objectname)", "refs/exps/*/*/weak")
    assert json.loads(git(".", "show", f"{commit_of}:{metrics}"))["severity_accuracy"] == 0


def test_path_and_pythonpath_lead_into_this_checkout(agent, monkeypatch):
    script = "#!/usr/bin/env python\nfrom level import answer\n" + SERVE
    Path(write("bin/agent", script)).chmod(0o755)
    commit({"lib/level.py": "answer = lambda: 'high'"})
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path("lib").absolute()))
    first = Path.cwd()
    git(".", "clone", "--quiet", ".", "../second")
    write("bin/agent", "#!/bin/false")
    with chdir("../second"):
        assert agent.is_right("agent")
        write("lib/level.py", "answer = lambda: 'low'")
        assert not agent.is_right("agent")
        assert "another checkout" in agent.run(f"python '{first}/bin/agent'").error()


def test_an_installed_copy_is_refused_and_setup_mends_it(agent, tmp_path, monkeypatch):
    commit(PROJECT)
    monkeypatch.setenv("PATH", install(tmp_path / "environment", "."), prepend=os.pathsep)
    assert "installed copy of the repository's package" in agent.run("agent").error()
    assert "`setup: " in agent.run("agent", source=["src"]).error()
    log = tmp_path / "setups"
    settings = {"source": ["src", "backend.py"], "setup": f"{PIP} -e . && echo >> {log}"}
    commit({LEVEL: "low"})
    assert not agent.is_right("agent", **settings)
    assert not agent.is_right("agent", repeats=2, **settings)
    assert (agent.calls, log.read_text(), git(".", "status", "--porcelain")) == (2, "\n", "")
    shutil.rmtree(".secgauge/tools")
    assert not agent.is_right("agent", **settings)
    assert not Path(".secgauge/tools").exists()


def test_a_failed_setup_is_shown_in_its_own_words(agent):
    commit(PROJECT)
    done = agent.run("agent", source=["src"], setup="echo no compiler here; exit 7")
    assert "exited with 7 in a copy of the `source`: no compiler here" in done.error(3)
    assert "list them" in agent.run("agent", setup="true").error()


def test_two_runs_share_one_setup_and_old_versions_go(agent, tmp_path):
    # The runs are processes, since a process keeps each version that it has used.
    log, data = tmp_path / "setups", cases(tmp_path)
    commit({"a.py": "answer = lambda: 'high'\n" + SERVE})
    settings = {"source": "a.py", "setup": f"echo >> {log}"}

    def start(**more):
        words = arguments("advisory", data, "command:python a.py", **settings, **more)
        return subprocess.Popen(["secgauge", "run", *words, f"--out={tmp_path}/{len(more)}"])

    assert [each.wait() for each in [start(), start(revision="b")]] == [0, 0]
    assert log.read_text() == "\n"
    (tool,) = Path(".secgauge/tools").glob("*/")
    for number in range(4):
        write(tool / f"old{number}/done", "")
        os.utime(write(tool / f"old{number}.used", ""), (number, number))
    write("a.py", "answer = lambda: 'low'\n" + SERVE)
    assert start().wait() == 0
    assert [it.name for it in tool.glob("old*/")] == ["old3"]


def test_the_base_of_a_pull_request_never_imports_the_heads_code(editable, tmp_path):
    system = ("--system", "command:agent", "--ci", "none")
    team = Team.init(".", "--track", "advisory", "--data", cases(tmp_path), *system)
    team.commit()
    write(LEVEL, "low")
    done = subprocess.run(["secgauge", "pr", "HEAD"], capture_output=True, text=True, check=False)
    assert "triage_cost 0.000 → 6.000" in done.stdout, done.stdout + done.stderr
