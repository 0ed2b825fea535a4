import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from secgauge.pipeline.params import load_params, read_yaml
from secgauge.workspace.suites import SUITES
from tests.support.cli import secgauge
from tests.support.contests import audit
from tests.support.files import advisories, jsonl, snapshot, write
from tests.support.server import Reply
from tests.support.workspace import Workspace

(CURATED,) = SUITES["scabench"].paths
BASELINE = SUITES["scabench"].baselines["contest"].path


def contests(*ids):
    truths = [{"finding_id": name, "severity": "high", "title": "bug"} for name in ids]
    return json.dumps([{"project_id": "c", "vulnerabilities": truths}])


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True, check=True).stdout


def pointer(path):
    return read_yaml(Path(f"{path}.dvc").read_text(), path)


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A stand-in for ScaBench, with one truth at the pinned commit and two at its HEAD."""
    repository = Workspace(tmp_path / "upstream")
    write(repository / CURATED, contests("a"))
    jsonl(repository / BASELINE / "c.json", [audit("c", "a")])
    repository.commit()
    pinned = repository.call("git", "rev-parse", "HEAD").strip()
    write(repository / CURATED, contests("a", "b"))
    repository.commit()
    suite = replace(SUITES["scabench"], url=repository.path.as_uri(), commit=pinned)
    monkeypatch.setitem(SUITES, "scabench", suite)
    return repository


@pytest.fixture(autouse=True)
def inside(own_folder, monkeypatch):
    assert secgauge("init", "team", "--track", "contest").code == 0
    monkeypatch.chdir("team")


def test_a_suite_is_imported_at_its_pinned_commit_with_its_credit_and_baseline(upstream):
    before = Path("params.yaml").read_text().replace("\n", "  # ours\r\n")
    write("params.yaml", before)
    assert "contest dataset scabench: 1 cases" in secgauge("add", "scabench").stdout
    suite, contest = SUITES["scabench"], load_params()["contest"]
    entry = contest.datasets["scabench"]
    assert (entry.origin, entry.licence) == (f"{suite.url} at {suite.commit}", "MIT")
    assert entry.labelled_by == suite.labelled_by
    assert pointer(entry.path / CURATED)["deps"][0]["repo"]["rev_lock"] == suite.commit
    assert contest.systems["scabench-gpt-5"].datasets == ["scabench"]
    assert contest.systems["slither"].datasets == ["starter"]
    lines = Path("params.yaml").read_bytes().decode().splitlines(keepends=True)
    assert "".join(line for line in lines if line.endswith("# ours\r\n")) == before
    assert "exists; give another --name" in secgauge("add", "scabench").error()


def test_a_local_clone_gives_the_pinned_commit_and_is_pushed_with_our_own_files(upstream):
    assert ": 1 cases" in secgauge("add", "scabench", "--from", upstream.path).stdout
    assert "deps" not in pointer(f"data/raw/scabench/{CURATED}")
    done = secgauge("add", "scabench", "--from", upstream.path, "--rev", "HEAD", "--name", "new")
    assert ": 2 cases" in done.stdout


def test_a_copy_without_the_pinned_commit_says_so(upstream, monkeypatch):
    monkeypatch.setitem(SUITES, "scabench", replace(SUITES["scabench"], commit="1" * 40))
    assert "has no commit" in secgauge("add", "scabench").error()
    done = secgauge("add", "scabench", "--from", upstream.path.as_uri())
    assert "lacks the pinned commit 1111111" in done.stderr
    head = upstream.call("git", "rev-parse", "HEAD").strip()
    assert load_params()["contest"].datasets["scabench"].origin.endswith(head)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["scabench", "--from", ".."], f"has no {CURATED}"),
        (["scabench", "--from", "file:///nowhere"], "check the address"),
        (["scabench", "--from", "https://me:secret@127.0.0.1:1/x"], "leave out its password"),
        (["scabench", "--set", "limit=none"], "limit: should be a valid integer"),
        (["advisory", "--from", "../absent.csv"], "../absent.csv does not exist"),
        (["advisory", "--from", "../bad.csv"], "error: ../bad.csv, line 2: description: empty"),
        (["osv", "--from", ".."], "holds the workspace itself"),
        (["advisory", "--system", "mock"], "has no dataset"),
        (["contest", "--system", "findings:../upstream"], "outside the repository"),
        (["contest", "--set", "iteratons=5"], "did you mean 'iterations'"),
    ],
)
def test_a_failure_leaves_no_trace(upstream, words, cause):
    write("../bad.csv", "id,description,package,severity\n1,,p,low\n")
    before = snapshot("data"), sorted(Path("data").rglob("*")), Path("params.yaml").read_text()
    assert cause in secgauge("add", *words).error()
    after = snapshot("data"), sorted(Path("data").rglob("*")), Path("params.yaml").read_text()
    assert after == before


def test_a_name_cannot_lead_out_of_the_workspace(upstream):
    assert "a name takes" in secgauge("add", "scabench", "--name", "../../../out").stderr
    assert not Path("../out").exists()


def test_own_data_and_systems_are_entered_with_typed_values():
    done = secgauge(
        *("add", "advisory", "--from", advisories(4, "../Our Advisories.jsonl")),
        *("--system", "keywords", "--system", "openai:a-4.1", "--system", "ollama:b"),
        *("--set", "base_url=http://127.0.0.1:1/v1", "--set", "temperature=0.5"),
        *("--set", "revision=1.10", "--set", "costs.under=5", "--set", "licence=ours: #1"),
    )
    assert "advisory dataset our-advisories: 4 cases" in done.stdout
    served = {"base_url": "http://127.0.0.1:1/v1", "temperature": 0.5, "revision": "1.10"}
    path = "data/raw/advisory/our-advisories/Our Advisories.jsonl"
    assert read_yaml(Path("params.yaml").read_text(), "")["advisory"] == {
        "datasets": {
            "our-advisories": {
                "path": path,
                "origin": "Our Advisories.jsonl",
                "licence": "ours: #1",
            }
        },
        "systems": {
            "keywords": {"kind": "keywords"},
            "a-4-1": {"kind": "openai", "model": "a-4.1"} | served,
            "b": {"kind": "ollama", "model": "b"} | served,
        },
        "costs": {"under": 5},
    }
    assert path in git("ls-files", "--others", "--exclude-standard")


def test_a_private_file_in_the_workspace_stays_put_and_out_of_git_and_the_remote():
    assert secgauge("add", "advisory", "--from", advisories(2), "--private").code == 0
    assert load_params()["advisory"].datasets["advisories"].path == Path("advisories.jsonl")
    assert pointer("advisories.jsonl")["outs"][0]["push"] is False
    assert "advisories.jsonl" not in git("status", "--porcelain").split()


def test_mixed_families_become_a_dataset_each_and_a_scanner_gets_its_version():
    families = ("secrets", "actions")
    data = jsonl(
        "../f.jsonl", [{"id": f, "family": f, "text": "x", "expected": []} for f in families]
    )
    assert secgauge("add", "scanner", "--from", data, "--system", "zizmor").code == 0
    scanner = load_params()["scanner"]
    assert {name: each.only for name, each in scanner.datasets.items()} == {
        "f-actions": ["actions"],
        "f-secrets": ["secrets"],
    }
    assert scanner.systems["zizmor"].version[0].isdigit()


def test_an_osv_export_is_imported_from_its_url(server):
    server.reply = lambda call: Reply({"id": "A", "summary": "High: x"}, headers={"etag": "v1.0"})
    done = secgauge("add", "osv", "--from", f"{server.url}/A.json", "--name", "osv")
    assert "advisory dataset osv: 1 cases" in done.stdout, done.stderr
    entry = load_params()["advisory"].datasets["osv"]
    assert pointer(entry.path)["deps"][0]["path"] == entry.origin == f"{server.url}/A.json"


@pytest.mark.parametrize(
    ("suite", "track", "entered"),
    [
        ("scabench", "contest", ["scabench: 555 cases", "system scabench-gpt-5"]),
        ("securevibe", "scanner", ["securevibe-secrets: 232 cases", "securevibe-actions: 8 cases"]),
        ("securevibe", "prevention", ["securevibe: 112 cases", "system securevibe-haiku"]),
        ("sven", "pairs", ["sven: 803 cases"]),
    ],
)
def test_the_real_suites(datasets, suite, track, entered):
    done = secgauge("add", suite, "--from", datasets / suite, "--track", track)
    assert [line for line in entered if line not in done.stdout] == [], done.stderr
