"""A branch that changes a prompt, as its author and then as CI sees it."""

import json
import subprocess

import pytest

from secgauge.pipeline.diffing import diff
from secgauge.pipeline.revisions import Stored
from tests.support.files import advisories, write
from tests.support.server import chat, triage

BROKEN = ["a003", "a007", "a011", "a002", "a006", "a010", "a001", "a005", "a009"]


def secgauge(workspace, *words, code=0):
    done = subprocess.run(
        ["secgauge", *words], cwd=workspace.path, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout if code == 0 else done.stdout + done.stderr


def verdicts(workspace, *words):
    return {
        each["system"]: each for each in json.loads(secgauge(workspace, "diff", *words, "--json"))
    }


@pytest.fixture
def branch(empty, server):
    def reply(call):
        careless = "hurry" in call.prompt and call.case < 12
        return chat(triage(call, **{"severity": "low"} if careless else {}))

    server.reply = reply
    advisories(40, empty / "data/raw/d.jsonl")
    prompt = "data/systems/prompt.jinja"
    write(empty / prompt, "{{ description }}")
    model = {"kind": "openai", "model": "m", "base_url": server.url, "prompt": prompt}
    empty.keep_only(
        "advisory",
        datasets={"d": {"path": "data/raw/d.jsonl"}},
        systems={"model": model, "keywords": {"kind": "keywords"}},
        gates=[
            {"system": "model", "no_regression": True},
            {"system": "model", "no_new": {"severity": "critical", "severity_right": False}},
        ],
    )
    empty.repro()
    empty.commit()
    empty.call("git", "branch", "--move", "main")
    empty.call("git", "switch", "--create", "hurry")
    write(empty / prompt, "hurry: {{ description }}")
    with empty.params() as params:
        params["advisory"]["systems"]["model"]["concurrency"] = 3
    return empty


def test_the_verdict_its_cause_its_cases_and_the_gate(branch, server, tmp_path):
    assert "run `dvc repro`" in secgauge(branch, "diff", code=2)
    branch.repro()
    found = verdicts(branch)
    assert [found["model"][key] for key in ("verdict", "why", "broken")] == [
        "worse",
        ["prompt"],
        BROKEN,
    ]
    assert found["keywords"]["verdict"] == "same"
    assert verdicts(branch, "model", "keywords")["keywords"]["why"] == ["system"]
    branch.commit()
    server.take()

    # Nothing was pushed, so a fresh clone has only the metrics.
    branch.call("dvc", "remote", "add", "--local", "--default", "team", tmp_path / "remote")
    clone = branch.clone(tmp_path / "clone")
    blind = verdicts(clone, "origin/main", "HEAD")
    assert (blind["model"]["verdict"], blind["model"]["delta"]) == ("incomparable", 1.35)
    assert "`dvc push`" in blind["model"]["note"]
    assert blind["keywords"]["verdict"] == "same"

    branch.call("dvc", "push", "--all-branches")
    clone.call("dvc", "remote", "add", "--local", "--default", "team", tmp_path / "remote")
    assert verdicts(clone, "origin/main", "HEAD") == found
    comment = secgauge(clone, "diff", "origin/main", "HEAD", "--md")
    assert comment.startswith("<!-- secgauge -->\n### secgauge: ❌ worse (1)")
    assert all(words in comment for words in ("dvc metrics diff", "systems.model.concurrency"))
    failed = secgauge(clone, "check", "--base", "origin/main", code=1)
    assert "advisory/d/model is worse than its base: triage_cost changed by 1.350" in failed
    assert "newly has severity critical and severity_right False in a003, a007, a011." in failed
    assert "differs from a rerun" not in failed
    assert not server.take()
    with clone.params() as params:
        params["advisory"]["gates"][1]["no_new"] = {"status": "critical"}
    assert "no grade can have status 'critical'" in secgauge(clone, "check", code=2)
    with clone.params() as params:
        params["advisory"]["systems"]["model"]["model"] = "other"
    clone.commit()
    assert "was not run" in secgauge(clone, "diff", "origin/main", "HEAD", code=2)
    assert "git fetch" in secgauge(clone, "diff", "nowhere", code=2)


def test_a_diff_reads_only_the_results_whose_files_changed(branch, monkeypatch):
    branch.repro()
    monkeypatch.chdir(branch.path)
    read, content = set(), Stored.content
    monkeypatch.setattr(Stored, "content", lambda it, p: read.add(it.system) or content(it, p))
    assert [each.verdict for each in diff("HEAD", None).comparisons] == ["same", "worse"]
    assert read == {"model"}
    unchanged, _ = diff("HEAD", None, test_unchanged=True).comparisons
    assert (unchanged.verdict, unchanged.change.p) == ("same", 1)
