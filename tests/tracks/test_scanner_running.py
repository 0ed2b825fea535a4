"""Running scanners: the two that are installed with secgauge, and stand-ins for the rest."""

import json
import sys
from pathlib import Path

import pytest

from secgauge.systems.preset import Preset
from secgauge.systems.recipe import PRESETS
from secgauge.tracks.scanner.settings import SYSTEMS
from tests.support.cli import run
from tests.support.files import jsonl, snapshot, write

SECRET = "q8Zr2LmX0vTn"
COUNTS = ("tp", "fp", "fn", "tn")
CASES = [
    {"id": "tp-found", "text": f'# \u00e9\npassword = "{SECRET}"', "expected": ["password"]},
    {"id": "tp-missed", "text": "the door code is 4711", "expected": ["pin"]},
    {"id": "tn-alarm", "text": 'password = "ask the operator"', "expected": []},
    {"id": "tn-clean", "text": "x = 1", "filename": "a.py", "expected": []},
]
TOOL = """
import json, os, pathlib, sys, time
def report(folder, flagged=lambda text: "password" in text or "ghp_" in text):
    files = sorted(path for path in pathlib.Path(folder).rglob("*") if path.is_file())
    seen = {{str(path.relative_to(folder)): path.read_text() for path in files}}
    print(json.dumps([seen, list(os.environ)]), file=open({log!r}, "a"))
    uris = [path.absolute().as_uri() for path in files if flagged(path.read_text())]
    places = [{{"artifactLocation": {{"uri": uri}}}} for uri in uris]
    results = [{{"ruleId": "r", "locations": [{{"physicalLocation": place}}]}} for place in places]
    return json.dumps({{"runs": [{{"tool": {{"driver": {{"name": "t"}}}}, "results": results}}]}})
"""


@pytest.fixture
def data():
    return jsonl("secrets.jsonl", CASES)


def tool(body):
    script = Path("my tool").absolute()
    script.write_text(f"#!{sys.executable}" + TOOL.format(log=str(Path("log").absolute())) + body)
    script.chmod(0o755)
    return script


def as_gitleaks(data, expression):
    body = f"open(sys.argv[sys.argv.index('-r') + 1], 'w').write({expression})"
    return run("scanner", data, "gitleaks", executable=tool(body))


def batches():
    return [json.loads(line) for line in Path("log").read_text().splitlines()]


def test_every_preset_is_a_kind():
    assert {name for name, kind in SYSTEMS.items() if kind is Preset} == PRESETS.keys()


def test_detect_secrets_runs_live_in_any_locale_and_no_secret_leaves_the_cases(data, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    done = run("scanner", data, "detect-secrets")
    assert done.pick(*COUNTS, "f1") == [1, 1, 1, 1, 0.5]
    assert "system=detect-secrets@1.5.0" in done.metrics["signature"]
    stored = [done.table(name).write_json() for name in ("predictions", "grades", "breakdown")]
    assert SECRET not in "".join([*stored, done.stdout, Path("out/responses.jsonl").read_text()])


def test_a_name_that_a_scanner_ignores_is_skipped_and_not_clean():
    data = jsonl("d.jsonl", [*CASES, {"id": "x", "text": "x", "filename": "a.css", "expected": []}])
    assert run("scanner", data, "detect-secrets").pick("tn", "skipped", "ranked") == [1, 1, False]


def test_zizmor_gets_workflows_where_it_looks_and_a_broken_one_is_skipped():
    steps = (
        "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: x\n    steps:\n      - uses: a/b@v1\n"
    )
    texts = {"good": steps, "broken": "on: [push"}
    cases = [
        {"id": k, "family": "actions", "text": v, "expected": ["unpinned-action"]}
        for k, v in texts.items()
    ]
    assert run("scanner", jsonl("d.jsonl", cases), "zizmor").pick("tp", "fn", "skipped") == [
        1,
        1,
        1,
    ]
    assert "exited with 3" in run("scanner", jsonl("d.jsonl", cases[1:]), "zizmor").error(3)


def test_one_process_sees_no_id_no_order_and_no_token(monkeypatch):
    monkeypatch.setenv("GITLEAKS_CONFIG", "mine")
    cases = [
        {"id": f"{word}-{n}", "text": f"{word} {n}", "expected": ["key"] * (word == "password")}
        for word in ("clean", "password")
        for n in range(20)
    ]
    done = as_gitleaks(jsonl("d.jsonl", cases), "report('.')")
    assert done.pick(*COUNTS) == [20, 0, 0, 20]
    ((paths, environment),) = batches()
    assert not any("clean" in path or "password" in path for path in paths)
    assert "GITLEAKS_CONFIG" not in environment
    assert {"c", "p"} <= {paths[f"case-{n}/snippet.txt"][0] for n in range(10)}


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("report('.', lambda text: False)", "read none of the secrets cases"),
        ("''", "unknown shape"),
        ("'{\"runs\": [{}]}'", "unknown shape"),
        ("report('.').replace('case-', 'other-')", "unknown shape"),
        ("sys.exit('broken')", "exited with 1. broken"),
    ],
)
def test_silence_a_crash_or_an_unknown_report_is_an_error(data, expression, words):
    assert words in as_gitleaks(data, expression).error(3)
    assert not snapshot("out")


def test_a_binary_with_no_version_is_signed_and_pinned_by_its_hash(data):
    signature = as_gitleaks(data, "report('.')").metrics["signature"]
    version = signature.split()[1].removeprefix("system=gitleaks@")
    assert run("scanner", data, "gitleaks", executable="./my tool", version=version).code == 0
    assert as_gitleaks(data, "report('.' )").metrics["signature"] != signature
    assert (
        f"`version` says {version}"
        in run("scanner", data, "gitleaks", executable="./my tool", version=version).error()
    )


def test_any_scanner_is_a_command_line(data):
    tool("pathlib.Path(sys.argv[2][6:]).write_text(report(sys.argv[1])); sys.exit(7)")
    system = "scanner:python 'my tool' {input} --out={output}"
    assert "add it to `exit_codes`" in run("scanner", data, system).error(3)
    assert run("scanner", data, system, exit_codes="0,7").pick(*COUNTS) == [1, 1, 1, 1]
    tool("print('t 2.10' if sys.argv[1] == '-V' else report(sys.argv[1]))")
    done = run(
        "scanner",
        data,
        "scanner:'./my tool' {input}",
        version_command="'./my tool' -V",
        version="2.10",
    )
    assert "scanner@2.10+" in done.metrics["signature"]


@pytest.mark.parametrize(
    ("system", "settings", "code", "words"),
    [
        ("scanner:python 'my tool' {input}", {"timeout": 0.2}, 3, "`timeout` of 0.2 s"),
        ("scanner:true {input} {output}", {}, 3, "wrote no report"),
        ("scanner:true .", {}, 2, "put {input}"),
        ("trivy", {"executable": "no-such-trivy"}, 2, "install it: conda install"),
        ("detect-secrets", {"version": "1.10"}, 2, "at 1.5.0, but its `version` says 1.10"),
        ("semgrep", {}, 2, "needs rules"),
        ("osv-scanner", {}, 2, "`database`"),
        ("zizmor", {}, 2, "takes no family"),
        ("zizmor", {"claims": "secrets"}, 2, "does not scan 'secrets'"),
        (
            "gitleaks",
            {"families__x": "{unit: case, filename: a, folder: ../b}"},
            2,
            "inside the case's folder",
        ),
    ],
)
def test_what_cannot_be_scanned_says_why(data, system, settings, code, words):
    tool("time.sleep(600)")
    assert words in run("scanner", data, system, **settings).error(code)


def test_a_recording_is_tied_to_each_cases_content(data):
    live = run("scanner", data, "detect-secrets", out="live").metrics
    system = "recorded:live/responses.jsonl"
    renamed = jsonl("r.jsonl", [each | {"id": f"new-{n}"} for n, each in enumerate(CASES)])
    assert run("scanner", renamed, system).pick(*COUNTS) == [live[key] for key in COUNTS]
    changed = jsonl("c.jsonl", [*CASES[:3], CASES[3] | {"text": "x = 2"}])
    done = run("scanner", changed, system, recorded_with="make scans")
    assert done.pick("unrecorded", "tn", "f1", "f1_min", "f1_max") == [1, 0, None, 0.4, 0.5]
    assert "make scans" in done.stdout
    advisory = write("a.csv", "id,description,package,severity\n1,x,y,low")
    assert "is no system of this track" in run("advisory", advisory, system).error()


BROKEN_RULE = """
note = {"level": "error", "message": {"text": "rule no-eval has a syntax error"}}
run = {"tool": {"driver": {"name": "t"}}, "invocations": [{"toolExecutionNotifications": [note]}]}
text = json.dumps({"runs": [run | {"results": []}]})
"""


@pytest.mark.parametrize(
    "body",
    [
        "sys.exit('Error: rule no-eval has a syntax error\\nRan 0 rules')",
        "print('rule no-eval has a syntax error'); sys.exit(2)",
        "print(text); sys.exit(2)",
        "open(sys.argv[2], 'w').write(text); sys.exit('Ran 0 rules')",
        "open(sys.argv[2], 'w').write(text)",
    ],
)
def test_a_failed_scanner_shows_its_own_error(data, body):
    tool(BROKEN_RULE + body)
    done = run("scanner", data, "scanner:python 'my tool' {input} {output}")
    assert "rule no-eval has a syntax error" in done.error(3)


def test_a_live_tool_whose_rule_no_longer_fits_gets_its_bad_score():
    case = {"id": "a", "family": "dockerfile", "text": "password", "expected": ["secret-in-env"]}
    tool("print(report(sys.argv[1]))")
    done = run("scanner", jsonl("d.jsonl", [case]), "scanner:python 'my tool' {input}")
    assert done.pick("f1", "fn", "out_of_scope") == [0, 1, 1]


@pytest.mark.parametrize(
    ("variable", "folder"), [("OSV_SCANNER", "osv-scanner"), ("OSV_SCALIBR", "osv-scalibr")]
)
def test_old_and_new_osv_scanners_find_the_database(variable, folder):
    body = f"""
if "--version" in sys.argv: sys.exit(print("2.5.0"))
home = pathlib.Path(os.environ["{variable}_LOCAL_DB_CACHE_DIRECTORY"])
assert (home / "{folder}/PyPI/all.zip").is_file()
print("Scanned case-0/requirements.txt file and found 1 package", file=sys.stderr)
print(report("."))
"""
    records = jsonl("osv.jsonl", [{"id": "A", "affected": [{"package": {"ecosystem": "PyPI"}}]}])
    data = jsonl("d.jsonl", [{"id": "a", "family": "dependencies", "text": "x", "expected": []}])
    done = run("scanner", data, "osv-scanner", executable=tool(body), database=records)
    assert done.table("predictions")["status"].to_list() == ["ok"]
