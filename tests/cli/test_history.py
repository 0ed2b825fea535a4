"""`secgauge history` on a repository whose commits a test writes."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.cli import secgauge
from tests.support.contests import git
from tests.support.files import write

FILE = "my evals/metrics/advisory/d/s.json"


def commit(subject, value=None, signature="data=1 system=a", file=FILE):
    if value is not None:
        write(file, json.dumps({"triage_cost": value, "cases": 9, "signature": signature}))
    git(".", "add", "--all")
    git(".", "commit", "--quiet", "--allow-empty", "--message", subject)


def points(*words):
    done = secgauge("history", "--jsonl", *words)
    assert done.code == 0, done.stderr
    rows = map(json.loads, done.stdout.splitlines())
    return [(row["subject"], row["state"], row["value"], row["changed"]) for row in rows]


@pytest.fixture(autouse=True)
def repository(own_folder):
    git(".", "init", "--quiet", "--initial-branch=main")
    write("my evals/dvc.yaml", "# secgauge stage\n")


def test_each_change_is_a_point_and_a_new_signature_is_marked(monkeypatch):
    commit("First", 0.5)
    commit("Control", 2.0, file=FILE.replace("s.json", "control.majority.json"))
    git(".", "switch", "--quiet", "--create", "side")
    commit("Tried", 0.9, "data=1 system=x")
    commit("Tried again", 0.4, "data=1 system=b")
    git(".", "switch", "--quiet", "main")
    git(".", "merge", "--quiet", "--no-ff", "side", "--message", ": Merge é")
    write(FILE, "<<<<<<< ours\n")
    commit("Broken")
    commit("More cases", 0.3, "data=2 system=b")
    shutil.rmtree("my evals/metrics")
    commit("Gone")
    expected = [
        ("First", "new", 0.5, []),
        (": Merge é", "changed", 0.4, ["tool version"]),
        ("Broken", "unreadable", None, []),
        ("More cases", "changed", 0.3, ["dataset"]),
        ("Gone", "removed", None, []),
    ]
    assert points() == points("advisory/s") == expected
    assert [point[2] for point in points("--rev", "side")] == [0.5, 0.9, 0.4]
    assert points("control.majority")[0] == ("Control", "new", 2.0, [])
    assert points("--metric", "cases")[0][2] == 9
    assert "| dataset " in secgauge("history").stdout
    monkeypatch.chdir(Path("my evals").resolve())
    assert points() == expected


def test_mistakes_are_named():
    commit("Nothing")
    assert "no committed metrics" in secgauge("history").error()
    commit("First", 0.5)
    assert "did you mean 'advisory'" in secgauge("history", "advisor").error()
    assert "did you mean 'cases'" in secgauge("history", "--metric", "case").error()
    assert "no revision" in secgauge("history", "--rev", "nope").error()
