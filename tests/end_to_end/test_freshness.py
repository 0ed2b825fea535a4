from pathlib import Path

import pytest

from secgauge import api
from tests.support.cli import ask, run, secgauge
from tests.support.files import advisories, snapshot
from tests.support.server import error, right
from tests.support.workspace import Team


def assert_refused(remedy, source, *commands):
    for words in (["show", source], *commands):
        assert remedy in secgauge(*words).error()
    with pytest.raises(api.SecgaugeError, match=remedy):
        api.load(source)


@pytest.mark.parametrize("failure", [{"temperature": 1, "retries": 0}, {"no_such_key": 1}])
def test_a_folder_whose_latest_run_failed_is_refused_and_kept(server, failure):
    data, flags = advisories(4), ["--baseline", "keywords"]
    run("advisory", data, "keywords", out="old")
    assert ask(server, data, flags=flags).code == 0
    before = snapshot("out")
    server.reply = lambda call: error(500)
    assert ask(server, data, flags=flags, **failure).code
    assert before.items() <= snapshot("out").items()
    for folder in ("out", "out/baseline"):
        assert_refused("did not finish", folder, ["diff", "old", folder], ["report", folder])
    assert ask(server, data, flags=flags).code == 0
    assert snapshot("out") == before


def test_a_folder_is_marked_while_its_run_could_be_killed(server):
    run("advisory", advisories(1), "keywords")
    marked = []
    server.reply = lambda call: marked.append(Path("out/UNFINISHED").exists()) or right(call)
    assert ask(server, advisories(1)).code == 0
    assert marked == [True]


def test_a_changed_workspace_is_refused_and_a_pulled_clone_is_not(tmp_path, monkeypatch):
    options = ["--track", "advisory", "--data", advisories(4), "--system", "keywords"]
    team = Team.init(tmp_path / "team", *options)
    team.call("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    team.repro()
    team.call("dvc", "push")
    team.commit()
    clone = team.clone(tmp_path / "clone")
    monkeypatch.chdir(clone.path)
    assert len(api.results()) == 1
    clone.call("dvc", "pull")
    assert secgauge("show", "keywords").code == 0

    def assert_stale():
        assert_refused("dvc repro", "keywords", ["diff"], ["report"])
        with pytest.raises(api.SecgaugeError, match="dvc repro"):
            api.results()
        assert api.load("keywords", rev="HEAD").metrics["cases"] == 4

    (data,) = Path("data/raw").rglob("advisories.jsonl")
    advisories(5, data)
    assert_stale()
    advisories(4, data)
    assert api.load("keywords").metrics["cases"] == 4
    with clone.params() as params:
        params["advisory"]["datasets"]["advisories"]["only"] = ["nowhere"]
    assert_stale()
    clone.call("dvc", "repro", check=False)
    assert_stale()
