"""A workspace that the release at 9d4216a made opens whole, and upgrades at no cost.

record.py made workspace.tar.xz. It holds the workspace `team`, that workspace's private dataset,
and `run`, a folder that `secgauge run` wrote.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from secgauge import api
from tests.released import stand_ins
from tests.support.cli import secgauge
from tests.support.workspace import Team

RESULTS = {
    "advisory/own/adapter",
    "advisory/own/model",
    "advisory/private/adapter",
    "advisory/private/model",
    "scanner/own/live",
    "scanner/own/model",
    "prevention/own/model",
    "contest/own/agent",
    "contest/own/labelled",
    "pairs/own/model",
}


@pytest.fixture
def team(tmp_path, monkeypatch, server):
    with tarfile.open(Path(__file__).with_name("workspace.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    for variable, value in stand_ins.serve(server).items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setenv("STAND_IN_LOG", str(tmp_path / "started.log"))
    monkeypatch.chdir(tmp_path / "team")
    return Team(tmp_path / "team")


def printed(*words):
    done = secgauge(*words)
    assert done.code == 0, done.stderr
    return done.stdout


def metrics_files():
    return {path: json.loads(path.read_text()) for path in Path("metrics").rglob("*.json")}


def test_the_old_revision_opens_whole(team):
    assert {f"{it.track}/{it.dataset}/{it.system}" for it in api.results("HEAD")} == RESULTS
    for name in RESULTS:
        result = api.load(name, rev="HEAD")
        assert result.metrics == team.metrics(name)
        assert len(result.cases()) == result.metrics["cases"]
        assert set(result.cases()["case_id"]) <= set(result.grades()["case_id"])
        assert len(result.predictions()) and len(result.breakdown())
    compared = json.loads(printed("diff", "HEAD", "HEAD", "--json"))
    assert [each["delta"] for each in compared] == [0] * len(RESULTS)


def test_the_old_outputs_are_shown_compared_and_reported(team):
    for name in RESULTS:
        case_id = api.load(name).cases()["case_id"][0]
        assert case_id in printed("show", name, case_id)
    (compared,) = json.loads(printed("diff", "contest/own/agent", "labelled", "--json"))
    assert compared["head"] == team.metrics("contest/own/labelled")["detection_rate"]
    printed("report", "--out", "../report")
    assert Path("../report/report.md").read_text() == Path("data/out/report.md").read_text()
    assert Path("../report/report.html").is_file()


def test_the_old_run_folder_opens_whole(team):
    result = api.load("../run")
    assert result.metrics == json.loads(Path("../run/metrics.json").read_text())
    assert len(result.cases()) == len(result.predictions()) == len(result.grades()) == 3
    assert "triage_cost" in result.breakdown()["metric"]
    assert "a000" in printed("show", "../run")
    assert "Flaw in pkg0" in printed("show", "../run", "a000")
    assert json.loads(printed("diff", "../run", "../run", "--json"))[0]["delta"] == 0
    printed("report", "../run", "--out", "../report")
    assert "triage_cost" in Path("../report/report.md").read_text()
    assert Path("../report/report.html").is_file()


@pytest.mark.parametrize(
    "lost",
    [("data/out", ".dvc/cache"), ("data/out", ".secgauge")],
    ids=["from the journal alone", "from the exports alone"],
)
def test_an_upgrade_buys_nothing_and_keeps_the_scores(team, server, lost):
    metrics = metrics_files()
    breakdowns = {name: api.load(name, rev="HEAD").breakdown() for name in RESULTS}
    for folder in lost:
        shutil.rmtree(folder)
    team.call("secgauge", "upgrade")
    ran = team.repro()
    assert {"predict-contest@agent", "judge-contest@agent", "predict-advisory@model"} <= ran
    assert server.calls == []
    assert not Path("../started.log").exists()
    assert metrics_files() == metrics
    for name, before in breakdowns.items():
        assert_frame_equal(api.load(name).breakdown(), before)
    assert "a000" in printed("show", "advisory/own/model")
    assert "triage_cost" in printed("report")


def test_a_changed_system_is_seen_to_cost(team, server):
    """The test above would notice a model call, and a run of the auditor."""
    with team.params() as params:
        params["contest"]["systems"]["agent"]["revision"] = "2"
        params["contest"]["judge"]["revision"] = "2"
    team.call("secgauge", "upgrade")
    printed("stage", "predict", "contest", "agent")
    printed("stage", "judge", "contest", "agent")
    assert Path("../started.log").read_text() == "auditor\n"
    assert server.calls
