"""Every preset against the real tool."""

import os
from pathlib import Path

import pytest

from scripts.local_scanners import HOME
from tests.support.cli import run
from tests.support.files import ROOT, jsonl, write

pytestmark = pytest.mark.live

OSV = {"database": ROOT / "data/systems/scanner/osv-records.jsonl"}
CODE = {"families__code": "{unit: finding, filename: app.py}"}
SEMGREP_RULES = """rules:
- {id: shell, pattern: os.system(...), message: m, severity: ERROR, languages: [python],
   metadata: {cwe: ["CWE-78: OS command injection"]}}
"""


@pytest.fixture(autouse=True)
def tools_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(HOME / "bin"), prepend=os.pathsep)


def starter(family):
    return ROOT / f"data/raw/scanner/{family}.jsonl"


@pytest.mark.parametrize(
    ("tool", "counts"),
    [("gitleaks", [110, 9, 19, 94]), ("checkov", [95, 9, 34, 94]), ("trivy", [87, 0, 42, 103])],
)
def test_the_known_secrets_rows(datasets, tool, counts):
    done = run("scanner", datasets / "securevibe", tool, format="securevibe", only="secrets")
    assert done.pick("tp", "fp", "fn", "tn") == counts


@pytest.mark.parametrize(
    ("tool", "family", "counts"),
    [
        ("trivy", "dockerfile", [7, 1, 6, 12]),
        ("checkov", "dockerfile", [5, 1, 8, 9]),
        ("zizmor", "actions", [10, 1, 4, 8]),
        ("checkov", "actions", [8, 0, 6, 0]),
        ("osv-scanner", "dependencies", [1, 0, 12, 0]),
    ],
)
def test_the_documented_rows_for_securevibes_other_fixtures(datasets, tool, family, counts):
    more = {"database": datasets / "advisories/ghsa.zip"} if tool == "osv-scanner" else {}
    done = run("scanner", datasets / "securevibe", tool, format="securevibe", only=family, **more)
    assert done.pick("tp", "fp", "fn", "out_of_scope") == counts


@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("data/systems/scanner/*/*.jsonl")),
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_each_recording_is_what_its_tool_gives(path):
    tool = path.parent.name
    assert (
        run("scanner", starter(path.stem), tool, **(OSV if tool == "osv-scanner" else {})).code == 0
    )
    # The first line has the binary's hash, which differs between processors.
    assert (
        Path("out/responses.jsonl").read_text().split("\n")[1:] == path.read_text().split("\n")[1:]
    )


def test_trufflehog_finds_secrets_and_keeps_none():
    done = run("scanner", starter("secrets"), "trufflehog")
    assert done.metrics["tp"] >= 10
    assert "ghp_" not in Path("out/responses.jsonl").read_text()


def test_a_gitleaks_configuration_is_used_and_signed():
    data = jsonl("d.jsonl", [{"id": "a", "text": "zebra", "expected": ["key"]}])
    plain = run("scanner", data, "gitleaks").metrics
    done = run(
        "scanner",
        data,
        "gitleaks",
        config=write("my rules.toml", "[[rules]]\nid = 'z'\nregex = 'zebra'"),
    )
    assert (plain["tp"], done.metrics["tp"]) == (0, 1)
    assert done.metrics["signature"] != plain["signature"]


@pytest.mark.parametrize("tool", ["bandit", "semgrep"])
def test_code_labelled_by_cwe_with_a_syntax_error_and_another_language(tool):
    bad = "import os\n\nos.system(input())\n"
    cases = [
        {"id": "bad", "text": bad, "expected": [{"kind": "CWE-78", "line": 3}]},
        {"id": "clean", "text": "x = 1\n", "expected": []},
        {"id": "syntax", "text": "def (:\n os.system(\n", "expected": ["CWE-78"]},
        {"id": "other", "text": "x = 1\n", "filename": "app.js", "expected": []},
    ]
    data = jsonl("d.jsonl", [each | {"family": "code"} for each in cases])
    more = {"config": write("rules.yml", SEMGREP_RULES)} if tool == "semgrep" else {}
    done = run("scanner", data, tool, **CODE, **more)
    assert done.pick("tp", "fp", "fn") == [1, 0, 1]
    assert set(done.table("predictions").filter(status="skipped")["case_id"]) == {"syntax", "other"}


@pytest.mark.parametrize(
    ("tool", "family", "read", "unread"),
    [
        ("trivy", "secrets", ("a.txt", "x"), ("a.md", "x")),
        ("trivy", "dockerfile", ("Dockerfile", "FROM a:1\n"), ("Dockerfile", "garbage here\n")),
        (
            "osv-scanner",
            "dependencies",
            ("requirements.txt", "requests==2.32.0\n"),
            ("go.sum", "a v1.0.0 h1:x=\n"),
        ),
    ],
)
def test_a_file_that_is_not_read_is_skipped(tool, family, read, unread):
    files = {"read": read, "unread": unread}
    cases = [
        {"id": k, "family": family, "filename": n, "text": t, "expected": []}
        for k, (n, t) in files.items()
    ]
    done = run("scanner", jsonl("d.jsonl", cases), tool, **(OSV if tool == "osv-scanner" else {}))
    assert done.table("predictions")["status"].to_list() == ["ok", "skipped"]


def test_checkov_on_workflows_in_the_wrong_folder_is_an_error():
    done = run("scanner", starter("actions"), "checkov", families__actions__folder="elsewhere")
    assert "read none of the actions cases" in done.error(3)


def test_osv_scanner_without_an_ecosystems_records_is_an_error():
    one = write("one.jsonl", OSV["database"].read_text().split("\n")[0])
    assert (
        "could not load db for"
        in run("scanner", starter("dependencies"), "osv-scanner", database=one).error()
    )


@pytest.mark.parametrize("config", [None, "check: [CKV_GHA_7]\nquiet: true\n"])
def test_checkov_skips_the_workflows_that_it_cannot_parse_and_no_other(config):
    sound = (
        "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: make\n"
    )
    texts = {"a": sound, "b": "on: [push", "c": "on: push\njobs: 3\n"}
    cases = [{"id": k, "family": "actions", "text": v, "expected": []} for k, v in texts.items()]
    more = {"config": write("checkov.yml", config)} if config else {}
    done = run("scanner", jsonl("d.jsonl", cases), "checkov", **more)
    assert done.table("predictions")["status"].to_list() == ["ok", "skipped", "skipped"]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (SEMGREP_RULES.replace("os.system(...)", "os.system((("), "error in rule shell"),
        (SEMGREP_RULES.replace("message: m, ", ""), "message"),
        ("rules: [", "Invalid YAML"),
    ],
)
def test_a_broken_semgrep_rule_is_named(rules, words):
    data = jsonl("d.jsonl", [{"id": "a", "family": "code", "text": "x = 1\n", "expected": []}])
    done = run("scanner", data, "semgrep", **CODE, config=write("rules.yml", rules))
    assert words in done.error(3)
