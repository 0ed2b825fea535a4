"""The shipped pipeline under real DVC."""

import json
import shutil

import pytest

from tests.support.files import advisories, snapshot, write
from tests.support.workspace import Workspace


def test_a_fresh_clone_reproduces_the_committed_lock_and_metrics(reproduced):
    assert {
        "prepare-advisory@starter",
        "predict-scanner@detect-secrets",
        "score-contest",
    } < reproduced.first_run
    assert reproduced.changes() == "", "run `make repro` and commit what it changes"


def test_a_second_repro_runs_nothing(reproduced):
    assert "Running stage" not in reproduced.call("dvc", "repro")
    assert json.loads(reproduced.call("dvc", "status", "--json")) == {}


def test_no_recording_is_out_of_date(reproduced):
    files = list((reproduced / "metrics").rglob("*.json"))
    assert files
    assert [file.name for file in files if "unrecorded" in file.read_text()] == [], (
        "record it again"
    )


def test_make_repro_works_without_git_and_on_one_thread(tmp_path):
    copy = Workspace.unpacked(tmp_path / "unpacked")
    shipped = snapshot(copy / "metrics"), (copy / "dvc.lock").read_bytes()
    shutil.rmtree(copy / "metrics")
    (copy / ".venv/bin").mkdir(parents=True)
    (copy / ".venv/bin/dvc").symlink_to(shutil.which("dvc"))
    printed = copy.call("make", "repro", "--assume-old=.venv/installed", POLARS_MAX_THREADS="1")
    assert all(words in printed for words in ("| pairs: lint", "data/out/report.html"))
    assert (snapshot(copy / "metrics"), (copy / "dvc.lock").read_bytes()) == shipped


def test_dvcs_own_commands_work(workspace):
    assert workspace.repro("exp", "run", "-S", "advisory.costs.under=1") == {"score-advisory"}
    changed = json.loads(workspace.call("dvc", "metrics", "diff", "--json"))
    assert changed["metrics/advisory/starter/keywords.json"]["triage_cost"]["diff"] < 0
    assert all(name.startswith("metrics/advisory") for name in changed)
    drawn = json.loads(workspace.call("dvc", "plots", "diff", "--json"))
    assert (drawn["data"].keys(), drawn.get("errors")) == ({"Scores", "Curves", "Confusion"}, None)
    assert "advisory.costs.under" in workspace.call("dvc", "params", "diff")
    assert "detection_rate" in workspace.call("dvc", "metrics", "show")
    assert "judge-contest@slither" in workspace.call("dvc", "dag", "--mermaid")
    gap = workspace.call("secgauge", "show", "checkov", "--against", "zizmor", check=False)
    assert "scanner/actions/checkov" in gap
    # The 14 flaws of the recall gap, and one false alarm.
    assert "15 wrong" in workspace.call(
        "secgauge", "show", "actions/checkov", "--against", "zizmor"
    )
    assert "adv-" in workspace.call("secgauge", "show", "keywords")
    assert "reentrancy" in workspace.call(
        "secgauge", "show", "contest/slither", "staking-vault/C-01"
    )


def test_a_floor_a_weight_and_a_rule_map_rerun_that_tracks_score(workspace):
    before = workspace.metrics("contest/starter/slither-offline")
    with workspace.params() as params:
        params["contest"]["floors"]["similarity"] = 0.1
    assert workspace.repro() == {"score-contest"}
    assert workspace.metrics("contest/starter/slither-offline")["exact"] > before["exact"]
    with workspace.params() as params:
        params["contest"]["weights"]["low"] = 3
        params["advisory"]["words"]["important"] = "critical"
        params["scanner"]["rules"] = {"zizmor": {"zizmor/artipacked": []}}
        params["scanner"]["families"]["actions"]["tolerance"] = 4
        params["pairs"]["baseline"] = "smollm2"
    tracks = ("contest", "advisory", "scanner", "pairs")
    assert workspace.repro() == {f"score-{track}" for track in tracks}
    assert workspace.metrics("scanner/actions/zizmor")["out_of_scope"] > 0


def test_a_system_comes_and_goes_without_a_trace(workspace):
    before = snapshot(workspace / "data/out"), (workspace / "params.yaml").read_text()
    with workspace.params() as params:
        params["advisory"]["systems"]["new"] = {"kind": "mock"}
    assert workspace.repro() == {"predict-advisory@new", "score-advisory"}
    assert workspace.metrics("advisory/starter/new")["marks"] == "mock"
    write(workspace / "params.yaml", before[1])
    assert workspace.repro() == {"score-advisory"}
    assert (snapshot(workspace / "data/out"), workspace.changes()) == (before[0], "")


def test_a_dataset_comes_and_goes_without_a_trace(workspace):
    params_before = (workspace / "params.yaml").read_text()
    path = advisories(3, workspace.path.parent / "my data.jsonl")
    with workspace.params() as params:
        params["advisory"]["datasets"]["new"] = {"path": path}
    assert "prepare-advisory@new" in workspace.repro()
    assert workspace.metrics("advisory/new/keywords")["cases"] == 3
    write(workspace / "params.yaml", params_before)
    workspace.repro()
    assert (workspace.changes(), list((workspace / "data/out").rglob("new*"))) == ("", [])


def test_a_tracks_code_reruns_that_track(workspace):
    with (workspace / "stages/secgauge/tracks/advisory/grade.py").open("a") as file:
        file.write("CHANGED = True\n")
    predicted = {"predict-advisory@keywords", "predict-advisory@smollm2"}
    assert workspace.repro() == {"prepare-advisory@starter", "score-advisory"} | predicted


def test_a_changed_case_leaves_a_recording_incomplete_and_the_pipeline_running(workspace):
    data = workspace / "data/raw/advisory/starter.jsonl"
    write(data, data.read_text().replace('"description": "', '"description": "Changed. ', 1))
    data = workspace / "data/raw/scanner/dockerfile.jsonl"
    write(data, data.read_text().replace("FROM ", "FROM  ", 1))
    workspace.repro()
    for name, primary in (
        ("advisory/starter/smollm2", "triage_cost"),
        ("scanner/dockerfile/trivy", "f1"),
    ):
        metrics = workspace.metrics(name)
        assert (metrics["unrecorded"], metrics[primary], metrics["ranked"]) == (1, None, False)
    report = (workspace / "data/out/report.md").read_text()
    assert "smollm2/record.sh" in report
    assert "record.sh trivy" in report


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("data/raw/advisory/starter.jsonl", lambda text: "{\n" + text, "line 1: not valid JSON"),
        ("data/raw/scanner/secrets.jsonl", lambda text: text * 2, "line 211: duplicate id"),
        ("data/raw/contest/starter.jsonl", lambda text: "", "has no cases"),
        ("params.yaml", lambda text: text.replace("  iterations:", "  iteratons:"), "did you mean"),
    ],
)
def test_bad_input_stops_with_one_message_and_leaves_every_result(workspace, name, damage, words):
    before = (
        snapshot(workspace / "data/out", workspace / "metrics"),
        (workspace / "dvc.lock").read_text(),
    )
    write(workspace / name, damage((workspace / name).read_text()))
    printed = workspace.call("dvc", "repro", check=False)
    (message,) = [line for line in printed.splitlines() if line.startswith("error: ")]
    assert message.startswith(f"error: {name}")
    assert words in message
    assert "exited with 2" in printed
    assert (
        snapshot(workspace / "data/out", workspace / "metrics"),
        (workspace / "dvc.lock").read_text(),
    ) == before
