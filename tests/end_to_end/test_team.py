"""Workspaces that `secgauge init` made, shared through git and a remote, under real DVC."""

import json
import shutil

import pytest

from secgauge import api
from tests.support.files import ROOT, advisories, snapshot, write
from tests.support.server import chat, triage
from tests.support.workspace import Team, Workspace

DATA = "data/raw/advisory/a/a.jsonl"


def start(server, code=ROOT / "stages"):
    """One model on five advisories, run."""
    team = Team.init(
        *("our team", "--track", "advisory", "--data", advisories(5, "a.jsonl")),
        *("--system", "openai:one", "--set", f"base_url={server.url}", "--set", "api_key_env=KEY"),
        code=code,
    )
    team.repro(KEY="key")
    assert len(server.take()) == 5
    return team


@pytest.fixture
def s3(monkeypatch):
    """The address of a loopback S3 server with the bucket `team`."""
    from botocore.session import Session
    from moto.server import ThreadedMotoServer

    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, "absent")
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    moto = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    moto.start()
    url = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    Session().create_client("s3", "us-east-1", endpoint_url=url).create_bucket(Bucket="team")
    yield url
    moto.stop()


def test_a_teammate_pulls_from_s3_and_pays_for_one_new_case_alone(server, s3, tmp_path):
    team = start(server)
    team.call("dvc", "remote", "add", "--default", "team", "s3://team/secgauge")
    team.call("dvc", "remote", "modify", "team", "endpointurl", s3)
    team.commit()
    team.call("dvc", "push")

    mate = team.clone(tmp_path / "mate")
    assert api.load("one", "HEAD", mate.path).predictions()["status"].to_list() == ["ok"] * 5
    mate.call("dvc", "pull")
    assert (mate.repro(), mate.changes()) == ({"locate"}, "")
    assert json.loads(mate.call("dvc", "status", "--json")) == {}

    changed = mate.repro("exp", "run", "-S", "+advisory.costs.under=10")
    assert (changed, server.calls) == ({"score-advisory"}, [])

    server.reply = lambda call: chat(triage(call, severity="low"))
    advisories(6, mate / DATA)
    mate.repro(KEY="key")
    assert [call.case for call in server.calls] == [5]
    now, then = (api.load("advisory/a/one", rev, mate.path) for rev in (None, "HEAD"))
    assert (len(now.cases()), len(then.cases())) == (6, 5)
    assert (now.grades()["triage_cost"].sum(), then.metrics["triage_cost"]) == (10, 0)
    assert [each.system for each in api.results("HEAD", mate.path)] == ["one"]
    with pytest.raises(api.SecgaugeError, match="use one of: advisory/a/one"):
        api.load("two", workspace=mate.path)


def test_two_branches_that_each_add_a_system_merge_without_paying_again(server, tmp_path):
    team = start(server)
    team.call("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    team.commit()
    team.call("dvc", "push")
    mate = team.clone(tmp_path / "mate")
    mate.call("dvc", "pull")
    for clone, model in ((team, "two"), (mate, "three")):
        system = ("--system", f"openai:{model}", "--set", f"base_url={server.url}")
        clone.call("secgauge", "add", "advisory", *system)
        clone.repro()
        clone.commit()
        clone.call("dvc", "push")
    assert len(server.take()) == 10

    team.call("git", "pull", "--no-rebase", mate.path, check=False)
    lines = (team / "params.yaml").read_text().splitlines(keepends=True)
    (team / "params.yaml").write_text("".join(line for line in lines if line[0] not in "<=>"))
    team.commit()
    # This clone has bought none of the three, and its lock knows only two.
    third = team.clone(tmp_path / "third")
    for clone in (third, team):
        clone.call("dvc", "pull", "--allow-missing")
        assert "predict-advisory@three" in clone.repro()
    assert server.calls == []
    assert third.metrics("advisory/a/three") == mate.metrics("advisory/a/three")
    assert (third / "dvc.lock").read_text() == (team / "dvc.lock").read_text()


def test_an_upgrade_reruns_its_stages_and_pays_for_nothing(server, tmp_path):
    old = Workspace.unpacked(tmp_path / "old")
    team = start(server, code=old / "stages")
    team.commit()
    metrics = snapshot(team / "metrics")
    with (old / "stages/secgauge/tracks/advisory/grade.py").open("a") as file:
        file.write("LATER_RELEASE = True\n")
    shutil.rmtree(team / ".secgauge")
    printed = team.call("dvc", "repro")
    assert "Running stage 'predict-advisory@one'" in printed
    assert "run `secgauge upgrade`" in printed
    assert "Changed requirements.lock" in team.call("secgauge", "upgrade")

    # The same release in another environment, and the first one deleted.
    team.code = old.path.rename(tmp_path / "new") / "stages"
    assert team.repro() == {"locate"}
    assert (server.calls, snapshot(team / "metrics")) == ([], metrics)
    assert str(tmp_path) not in (team / "dvc.lock").read_text()


def test_a_file_anywhere_in_the_repository_is_watched(tmp_path, monkeypatch):
    team = Team.init("team", "--track", "advisory", "--data", advisories(3), "--system", "mock")
    monkeypatch.chdir(team.path)
    write("src/prompt.jinja", "{{ description }}")
    with team.params() as params:
        params["advisory"]["systems"]["mock"]["prompt"] = "src/prompt.jinja"
    assert "commit it" in team.call("dvc", "repro")
    team.commit()
    write("README.md", "No system reads this.")
    assert (team.repro(), team.changes()) == (set(), "?? README.md\n")
    for workspace in (team, team.clone(tmp_path / "never pulled")):
        assert len(api.results(workspace=workspace.path)) == 1
        write(workspace / "src/prompt.jinja", "Triage: {{ description }}")
        with pytest.raises(api.SecgaugeError, match="dvc repro"):
            api.results(workspace=workspace.path)
    assert "predict-advisory@mock" in team.repro()
    assert len(api.results()) == 1
