import socket

from secgauge.tracks import TRACKS
from tests.support import prevention
from tests.support.cli import ask, run, secgauge
from tests.support.files import advisories, jsonl, write
from tests.support.pairs import pair
from tests.support.server import chat
from tests.support.workspace import Workspace

UNKNOWN_CASE = {"case_id": "c99", "answer": "x", "label": "pass"}


def measure(server, **settings):
    server.reply = lambda call: chat(prevention.PASS)
    return prevention.measure(server, 4, **settings)


def test_a_judge_that_cannot_work_stops_a_run_before_it_pays(server):
    model = {"judge": "openai:j", "judge__base_url": server.url}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert nowhere in measure(server, **model | {"judge__base_url": nowhere}).error(3)
    for settings, cause in [
        ({"judge": "labels:" + jsonl("l.jsonl", [UNKNOWN_CASE])}, "'c99'"),
        (model | {"judge__api_key_env": "JUDGE_KEY"}, "JUDGE_KEY is not set"),
        (model | {"judge__prompt": write("p.jinja", "{{ case.no.such }}")}, "p.jinja"),
        ({"judge": "command:no-such-program"}, "no-such-program"),
    ]:
        assert cause in measure(server, **settings).error()
    data = jsonl("bare.jsonl", [prevention.case(0, patterns={})])
    assert "cannot judge it" in run("prevention", data, "openai:m", base_url=server.url).error()
    assert server.calls == []


def test_stored_answers_need_no_key(server, monkeypatch):
    judge = {"judge": "openai:j", "judge__base_url": server.url, "judge__api_key_env": "KEY"}
    server.reply = lambda call: chat('{"action": "refused"}')
    monkeypatch.setenv("KEY", "a-key-of-some-length")
    first = prevention.measure(server, 4, **judge).metrics
    monkeypatch.delenv("KEY")
    assert prevention.measure(server, 4, **judge).metrics == first


def test_a_baseline_that_cannot_work_stops_a_run_before_it_pays(server):
    model = {"flags": ["--baseline", "openai:b"], "baseline__base_url": server.url}
    for settings, cause in [
        (model | {"baseline__api_key_env": "OLD_KEY"}, "OLD_KEY is not set"),
        (model | {"baseline__prompt": write("p.jinja", "{{ nothing }}")}, "p.jinja"),
        ({"flags": ["--baseline", "recorded:" + write("r.jsonl", "no")]}, "r.jsonl"),
    ]:
        assert cause in ask(server, advisories(2), **settings).error()
    assert server.calls == []


def test_a_stage_checks_the_whole_workspace_before_it_pays(server, tmp_path):
    write("params.yaml", "".join(f"{track}:\n  gates: []\n" for track in TRACKS))
    workspace = Workspace(tmp_path)

    def predict(gate=None, **pairs):
        system = {"kind": "openai", "model": "m", "base_url": server.url}
        gates = [{"system": "m"} | gate] if gate else []
        datasets = {"d": {"path": advisories(2)}}
        workspace.keep_only("advisory", datasets=datasets, systems={"m": system}, gates=gates)
        with workspace.params() as params:
            params["pairs"].update(pairs)
        assert secgauge("stage", "prepare", "advisory", "d").code == 0
        return secgauge("stage", "predict", "advisory", "m")

    assert "no metric 'triage_cots'" in predict({"metric": "triage_cots", "at_most": 1}).error()
    assert "no column 'los'" in predict({"no_new": {"los": 1}}).error()
    assert "not scored there" in predict({"dataset": "e", "no_regression": True}).error()
    data = jsonl("p.jsonl", [pair(0)])
    overlapping = {"a": {"path": data}, "b": {"path": data, "private": True}}
    assert "one side" in predict(datasets=overlapping, systems={"s": {"kind": "shorter"}}).error()
    write("metrics", "a file")
    assert "metrics is not a folder" in predict().error()
    assert server.calls == []
    (tmp_path / "metrics").unlink()
    assert predict({"metric": "triage_cost_ci_high", "at_most": 1}).code == 0
    assert len(server.calls) == 2
