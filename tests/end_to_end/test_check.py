"""`secgauge check`, on a workspace whose one scanner can change behind DVC's back."""

import json
import shutil
import subprocess

import pytest

from secgauge import api
from tests.support.files import advisories, jsonl, write

# It flags the files that hold the word in $WORD, of which DVC knows nothing.
SCANNER = """
import json, os, pathlib, sys
files = [p for p in pathlib.Path(sys.argv[1]).glob("*/*") if os.environ["WORD"] in p.read_text()]
places = [{"physicalLocation": {"artifactLocation": {"uri": str(path)}}} for path in files]
results = [{"ruleId": "r", "locations": [place]} for place in places]
print(json.dumps({"runs": [{"tool": {"driver": {"name": "t"}}, "results": results}]}))
"""
METRICS = "metrics/scanner/d/mine.json"


@pytest.fixture
def committed(empty, monkeypatch):
    monkeypatch.setenv("WORD", "red")
    write(empty / "data/systems/scan.py", SCANNER)
    cases = [{"id": f"case-{word}", "text": word, "expected": ["key"]} for word in ("red", "blue")]
    jsonl(empty / "data/raw/d.jsonl", cases)
    mine = {"kind": "scanner", "command": "python data/systems/scan.py {input}", "version": "1.0"}
    empty.keep_only(
        "scanner",
        datasets={"d": {"path": "data/raw/d.jsonl"}},
        systems={"mine": mine | {"version_command": "echo 1.0"}},
        gates=[{"system": "mine", "metric": "recall", "at_least": 0.5}],
    )
    empty.repro()
    empty.commit()
    return empty


def check(workspace, code):
    done = subprocess.run(
        ["secgauge", "check"], cwd=workspace.path, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_fresh_clone_passes_and_stays_clean(committed, tmp_path):
    clone = committed.clone(tmp_path / "clone")
    assert "Gates: 1, none missed" in check(clone, 0)
    assert clone.changes() == ""


def test_drift_that_dvc_and_the_metrics_cannot_see_is_named_by_case(committed, monkeypatch):
    monkeypatch.setenv("WORD", "blue")
    assert committed.repro() == set()
    printed = check(committed, 1)
    assert f"{METRICS} differs from a rerun. Fixed: case-blue. Broken: case-red." in printed
    assert "predict-scanner@mine" in printed


def test_without_the_committed_grades_the_metrics_still_show(committed, monkeypatch):
    shutil.rmtree(committed / ".dvc/cache")
    monkeypatch.setenv("WORD", "green")
    printed = check(committed, 1)
    for words in ("tp 1 to 0", "dvc push", "scanner/d/mine has recall 0, under its floor of 0.5"):
        assert words in printed


def test_an_edited_metric_fails(committed):
    metrics = committed.metrics("scanner/d/mine") | {"f1": 1.0}
    write(committed / METRICS, json.dumps(metrics, indent=2) + "\n")
    committed.commit()
    assert "f1 1.0 to 0.666667" in check(committed, 1)


def test_a_missed_gate_alone_fails_and_a_misspelt_one_is_named(committed):
    for gate, code, words in (
        ({"metric": "fn", "at_most": 0}, 1, "has fn 1, over its limit of 0"),
        ({"metric": "recal", "at_least": 0}, 2, "did you mean 'recall'?"),
    ):
        with committed.params() as params:
            params["scanner"]["gates"] = [{"system": "mine"} | gate]
        committed.repro()
        committed.commit()
        printed = check(committed, code)
        assert words in printed
        assert "differs" not in printed


def test_a_gate_on_a_count_of_faults_passes_at_zero(committed):
    faults = [
        "refused",
        "truncated",
        "unparsable",
        "too_long",
        "skipped",
        "unrecorded",
        "ungraded",
        "fp",
    ]
    gates = [{"metric": name, "at_most": 0} for name in faults]
    with committed.params() as params:
        params["scanner"]["gates"] = [{"system": "mine"} | gate for gate in gates]
    committed.repro()
    committed.commit()
    assert "Gates: 8, none missed" in check(committed, 0)


def test_a_check_buys_no_answer(committed, server):
    advisories(2, committed / "data/raw/a.jsonl")
    model = {"kind": "openai", "model": "m", "base_url": server.url}
    committed.keep_only(
        "advisory", datasets={"a": {"path": "data/raw/a.jsonl"}}, systems={"m": model}
    )
    assert "a check buys none" in check(committed, 1)
    assert not server.calls


def test_a_dataset_of_several_families_is_refused(committed):
    cases = [
        {"id": name, "family": name, "text": "x", "expected": []} for name in ("secrets", "actions")
    ]
    jsonl(committed / "data/raw/d.jsonl", cases)
    assert "list it once for each, with `only`" in committed.call("dvc", "repro", check=False)


def test_the_bases_gate_holds_a_branch_that_deletes_it(committed, monkeypatch):
    committed.call("git", "branch", "--move", "main")
    committed.call("git", "switch", "--create", "lower")
    monkeypatch.setenv("WORD", "green")
    write(committed / "data/systems/scan.py", SCANNER + "\n")
    with committed.params() as params:
        params["scanner"]["gates"] = []
    committed.repro()
    committed.commit()
    assert "has recall 0, under its floor of 0.5" in check(committed, 1)


def test_an_experiment_is_compared_and_loaded_by_its_name(committed):
    committed.call("dvc", "exp", "run", "--name", "one", "-S", "+scanner.datasets.d.limit=1")
    (found,) = json.loads(committed.call("secgauge", "diff", "HEAD", "one", "--json"))
    assert found["counts"]["removed"] == 1
    assert api.load("mine", "one", committed.path).metrics["cases"] == 1
