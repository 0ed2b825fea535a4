"""A matrix and a sweep's winner under real DVC."""

import json

from ruamel.yaml import YAML

from tests.support.files import advisories
from tests.support.sweeps import skilled

DATA = "data/raw/a.jsonl"
ACCURACY = {"a": 0.4, "b": 0.5, "c": 1.0}


def test_a_matrix_is_one_stage_and_the_winner_buys_nothing_again(empty, server):
    server.reply = skilled(lambda call: ACCURACY[call.body["model"]])
    advisories(60, empty / DATA)
    datasets = {
        it: {"path": DATA, "split": it, "keep_in_git": True} for it in ("public", "private")
    }
    matrix = {"kind": "openai", "base_url": server.url, "vary": {"model": ["a", "b", "c"]}}
    gate = {"system": "m", "dataset": "public", "metric": "severity_accuracy", "at_least": 0.9}
    empty.keep_only("advisory", datasets=datasets, systems={"m": matrix}, gates=[gate])
    swept = empty.call("secgauge", "sweep", "advisory", "--system", "m", "--dataset", "public")
    assert {it for it in empty.repro() if "predict" in it} == {"predict-advisory@m"}
    assert len(server.take()) == 3 * 60
    assert empty.metrics("advisory/private/m+c")["severity_accuracy"] == 1
    assert (empty / "data/out/private/advisory/predictions/m/c/private.parquet").exists()
    assert not list((empty / "data/out/advisory").rglob("private.parquet"))

    (picked,) = json.loads(empty.call("secgauge", "diff", "public/m+a", "public/m+c", "--json"))
    assert picked["verdict"] == "better"
    assert abs(picked["p_adjusted"] / picked["p"] - 3) < 0.001
    empty.commit()
    assert "holdouts/advisory/" in empty.call("git", "ls-files")
    failed = empty.call("secgauge", "pr", "HEAD", check=False)
    missed = [line for line in failed.splitlines() if "under its floor" in line]
    assert [name for name in "abc" if f"m+{name}" in "".join(missed)] == ["a", "b"]

    with empty.params() as params:
        entry = YAML().load(swept.split("```yaml")[1].split("```")[0])
        params["advisory"]["systems"] = entry["advisory"]["systems"]
    empty.repro()
    assert server.take() == []
    assert [empty.metrics(f"advisory/{it}/m")["marks"] for it in datasets] == ["tuned", None]
    assert not (empty / "metrics/advisory/public/m+a.json").exists()
    with empty.params() as params:
        del params["advisory"]["systems"]["m"]["tuned_on"]
    assert empty.repro() == {"score-advisory"}
    assert empty.metrics("advisory/public/m")["marks"] is None
