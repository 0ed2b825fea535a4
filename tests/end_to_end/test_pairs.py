import json

from tests.support.files import jsonl, snapshot
from tests.support.pairs import pair


def test_a_floor_reruns_the_score_alone(empty):
    with empty.params() as params:
        shipped = params["pairs"]
        bug, system = shipped["datasets"]["bug"], {**shipped["systems"]["smollm2"], "datasets": []}
    empty.keep_only("pairs", datasets={"bug": bug}, systems={"smollm2": system})
    empty.repro()
    empty.commit()
    assert empty.repro("exp", "run", "-S", "pairs.floors.has_bug=0.9") == {"score-pairs"}
    changes = json.loads(empty.call("dvc", "metrics", "diff", "--json"))
    changed = changes["metrics/pairs/bug/smollm2.json"]
    assert changed["recall"]["diff"] < 0
    assert "ap" not in changed


def test_of_a_private_split_only_aggregates_are_shared(empty, tmp_path):
    records = [pair(0, split="public"), pair(1, split="private", id="hush", repository="hush")]
    records[1]["before"]["source"] = "hush()"
    data = jsonl(tmp_path / "pairs.jsonl", records)
    datasets = {name: {"path": data, "split": name} for name in ("public", "private")}
    empty.keep_only("pairs", datasets=datasets, systems={"m": {"kind": "mock"}})
    empty.repro()
    assert empty.metrics("pairs/private/m")["cases"] == 1
    private = snapshot(empty / "data/out/private/pairs", empty / "data/out/private/grades")
    private = [content for path, content in private.items() if path.name != "README"]
    empty.call("dvc", "remote", "add", "--default", "shared", tmp_path / "remote")
    empty.call("dvc", "push")
    shared = snapshot(tmp_path / "remote", empty / "metrics").values()
    assert (empty / "data/out/report.md").read_bytes() in shared
    assert private
    assert not [content for content in shared if b"hush" in content or content in private]

    with empty.params() as params:
        leak = jsonl(tmp_path / "leak.jsonl", [pair(2, repository="hush")])
        params["pairs"]["datasets"]["public"] = {"path": leak}
    assert "its repository is public here" in empty.call("dvc", "repro", check=False)
