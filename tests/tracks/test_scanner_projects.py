import json
import subprocess
import sys
from pathlib import Path

import pytest

from secgauge.core import limits
from secgauge.core.errors import BadInput
from secgauge.tracks.scanner.settings import ScannerSettings
from tests.support.cli import run, secgauge
from tests.support.files import jsonl, result, sarif, write
from tests.support.server import chat

CODE = "x = 1\n" * 40
FILES = {"app.py": CODE, "db/query.py": CODE, "other/query.py": CODE}
TRUTH = {"cwe": [89, "CWE-564"], "file": "db/query.py", "line": 10, "end_line": 14}
SAFE = {"cwe": 89, "file": "db/query.py", "line": 30}
COUNTS = ("tp", "fp", "fn")

# Reports each line that holds `danger`, and notes each run and the files that it got.
SCANNER = """
import json, sys
from pathlib import Path
top = Path(sys.argv[1])
files = {p.relative_to(top).as_posix(): p for p in top.rglob("*") if p.is_file()}
print(json.dumps(sorted(files)), file=open("seen.log", "a"))
print(json.dumps({"runs": [{"tool": {"driver": {"name": "t"}}, "results": [
    {"ruleId": "CWE-89", "locations": [{"physicalLocation": {
        "artifactLocation": {"uri": str(path)}, "region": {"startLine": number}}}]}
    for path in files.values()
    for number, line in enumerate(path.read_text().splitlines(), 1) if "danger" in line]}]}))
"""


def case(name="shop", **changes):
    return {"id": name, "files": FILES, "expected": [TRUTH]} | changes


def scored(results, out="out", **changes):
    sarif("reports/shop.sarif", results)
    return run("scanner", jsonl("d.jsonl", [case(**changes)]), "findings:reports", out=out)


def scanner():
    return f"scanner:{sys.executable} {write('scan.py', SCANNER)} {{input}}"


def seen():
    return [json.loads(line) for line in Path("seen.log").read_text().splitlines()]


def semgrep_json(name, *findings):
    results = [
        {
            "check_id": "r",
            "path": path,
            "start": {"line": line},
            "extra": {"metadata": {"cwe": cwe}},
        }
        for path, line, cwe in findings
    ]
    return write(name, json.dumps({"results": results}))


@pytest.mark.parametrize(
    ("path", "rule", "line", "end", "hit"),
    [
        ("db/query.py", "CWE-89", 10, None, True),
        ("db/query.py", "CWE-564", 16, None, True),
        ("db/query.py", "CWE-89", 17, None, False),
        ("db/query.py", "CWE-89", 1, 9, True),
        ("./db\\query.py", "CWE-89", 12, None, True),
        ("file:///ci/work/db/query.py", "CWE-89", 12, None, True),
        ("shop/db/query.py", "CWE-89", 12, None, True),
        ("vendor/db/query.py", "CWE-89", 12, None, False),
        ("other/query.py", "CWE-89", 12, None, False),
        ("query.py", "CWE-89", 12, None, False),
        ("db/query.py", "CWE-89", None, None, False),
        ("db/query.py", "CWE-89", 1, 40, False),
        ("db/query.py", "CWE-89", 2, 9999, False),
    ],
)
def test_a_hit_needs_the_file_a_cwe_and_the_lines(path, rule, line, end, hit):
    done = scored([result(path, rule, line, end)])
    assert done.pick(*COUNTS) == ([1, 0, 0] if hit else [0, 1, 1])


def test_a_vague_finding_on_one_file_of_code_is_no_hit():
    record = {"id": "a", "family": "code", "text": CODE, "expected": [{"cwe": 89, "line": 9}]}
    data = jsonl("d.jsonl", [record])
    for lines, hits in (((None, None), 0), ((1, 40), 0), ((8, 12), 1)):
        report = sarif("r.sarif", [result("a.txt", "CWE-89", *lines)])
        assert run("scanner", data, f"sarif:{report}").metrics["tp"] == hits


def test_incomplete_labels_bound_precision_and_a_safe_place_is_still_a_false_alarm():
    found = [result("db/query.py", "CWE-89", line) for line in (10, 20, 22, 30)]
    assert scored(found, safe=[SAFE]).pick("tp", "fp", "safe_flagged") == [1, 3, 1]
    done = scored(found, safe=[SAFE], complete=False)
    assert done.pick("tp", "fp", "unreviewed", "precision") == [1, 1, 2, 0.5]
    assert done.pick("precision_at_least", "precision_at_most") == [0.25, 0.75]
    assert done.pick("f2", "f3") == pytest.approx([5 / 6, 10 / 11], abs=1e-6)
    assert "Unreviewed findings" in done.stdout


def test_a_finding_on_a_safe_place_does_not_earn_the_truth_beside_it():
    done = scored([result("db/query.py", "CWE-89", 15)], safe=[SAFE | {"line": 15}])
    assert done.pick(*COUNTS) == [0, 1, 1]


def test_a_cases_own_scope_only_lists_other_findings():
    found = [result("app.py", "mine"), result("app.py", "CWE-89")]
    assert scored(found, expected=[], scope=["mine"]).pick("fp", "out_of_scope") == [1, 1]


def test_a_diff_names_the_lost_truths_file_and_rule():
    scored([result("db/query.py", "CWE-89", 10)], out="base")
    scored([result("other/query.py", "CWE-89", 10)], out="head")
    said = secgauge("diff", "base", "head").stdout
    assert "db/query.py:10" in said
    assert "other/query.py:10" in said


def test_a_scanner_gets_a_folder_without_its_labels_and_a_recording_follows_its_content():
    write("data/app.py", "ok\ndanger\n")
    write("data/templates/report.html", "<p>")
    for name in ("old.sarif", "VULNERABILITIES.md", "notes/answers.txt", ".git/config"):
        write(f"data/{name}", "{}")
    truth = {"cwe": 89, "file": "app.py", "line": 2}
    record = {"id": "a", "folder": ".", "withhold": "notes", "expected": [truth]}
    data = write("data/cases.json", json.dumps(record))
    live = run("scanner", data, scanner(), out="live")
    assert live.pick(*COUNTS) == [1, 0, 0]
    assert seen() == [["app.py", "templates/report.html"]]
    again = run("scanner", Path(data).absolute(), "recorded:live/responses.jsonl")
    assert again.pick("tp", "signature") == live.pick("tp", "signature")
    write("data/app.py", "changed\ndanger\n")
    assert run("scanner", data, "recorded:live/responses.jsonl").metrics["unrecorded"] == 1


def repository():
    write("repo/app.py", "danger\n")
    for words in ("init -q", "add .", "commit -qm one"):
        subprocess.run(["git", "-C", "repo", *words.split()], check=True)
    commit = subprocess.check_output(["git", "-C", "repo", "rev-parse", "HEAD"], text=True).strip()
    write("repo/app.py", "fixed\n")
    truth = {"cwe": 89, "file": "app.py", "line": 1}
    return {"id": "a", "repository": "repo", "commit": commit, "expected": [truth]}


def test_a_repository_is_scanned_at_its_commit():
    record = repository()
    assert run("scanner", jsonl("d.jsonl", [record]), scanner()).pick(*COUNTS) == [1, 0, 0]
    data = jsonl("d.jsonl", [record | {"commit": "1" * 40}])
    assert f"the commit {'1' * 40} is missing" in run("scanner", data, scanner()).error()


@pytest.mark.parametrize("key", ["expected", "safe"])
@pytest.mark.parametrize(
    ("change", "words"),
    [({"file": "typo.py"}, "no file 'typo.py'"), ({"line": 900, "end_line": 900}, "no line 900")],
)
def test_a_label_that_is_not_in_the_repository_is_refused(key, change, words):
    record = repository()
    data = jsonl("d.jsonl", [record | {key: [record["expected"][0] | change]}])
    assert words in run("scanner", data, scanner()).error()
    assert not Path("seen.log").exists()


def test_a_stored_report_gives_its_cost_unless_a_metrics_file_does():
    write("reports/shop/run.json", json.dumps({"findings": [], "cost_usd": 2}))
    data, system = jsonl("d.jsonl", [case()]), "findings:reports/{case}"
    assert run("scanner", data, system).pick("cost_usd") == [2]
    write("reports/shop/run.metrics.json", json.dumps({"cost_usd": 3}))
    assert run("scanner", data, system).pick("cost_usd") == [3]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"files": {"../a.py": "x"}}, "leaves its case"),
        ({"files": None, "folder": "/etc"}, "leaves its case"),
        ({"expected": [TRUTH | {"file": "../app.py"}]}, "leaves its case"),
        ({"expected": [TRUTH | {"file": "query.py"}]}, "has no file 'query.py'"),
        ({"expected": [TRUTH | {"file": None}]}, "of which file"),
        ({"expected": [TRUTH | {"end_line": 2}]}, "`end_line`"),
        ({"expected": [TRUTH | {"line": 41, "end_line": 41}]}, "has 40 lines"),
        ({"expected": [TRUTH | {"cwe": "sqli"}]}, "is no CWE"),
        ({"withhold": ["db"]}, "systems do not get it"),
        ({"files": {"a": "x", "a/b": "y"}}, "same path"),
        ({"text": "x"}, "both `text` and `files`"),
        ({"files": None, "text": "x"}, "one file is"),
        ({"files": None, "repository": "r"}, "`commit`"),
    ],
)
def test_a_bad_project_is_refused(changes, words):
    assert words in scored([], **changes).error()


def test_a_link_out_of_the_folder_is_refused():
    write("shop/app.py", CODE)
    Path("shop/link.py").symlink_to(Path(write("private.txt", "x")).absolute())
    assert "is a link out of" in scored([], files=None, folder="shop").error()


def test_a_project_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PROJECT_BYTES", 5)
    assert "over the limit" in scored([]).error()
    assert "over the limit" in run("scanner", jsonl("r.jsonl", [repository()]), scanner()).error()


def test_only_the_labels_in_an_unread_file_are_skipped():
    note = {"level": "error", "locations": result("db/query.py")["locations"]}
    invocation = {"executionSuccessful": True, "toolExecutionNotifications": [note]}
    sarif("r.sarif", [result("app.py", "CWE-89")], invocations=[invocation])
    done = run("scanner", jsonl("d.jsonl", [case()]), "sarif:r.sarif")
    assert done.pick(*COUNTS, "skipped") == [0, 1, 1, 1]


def test_one_sarif_report_covers_several_projects():
    report = sarif("r.sarif", [result("scans/b/db/query.py", "CWE-89", 10)])
    done = run("scanner", jsonl("d.jsonl", [case("a"), case("b")]), f"sarif:{report}")
    assert done.table("grades")["case_id", "outcome"].rows() == [("a", "fn"), ("b", "tp")]


def test_stored_runs_are_repeats_with_their_costs():
    hit = ("db/query.py", 10, ["CWE-89: SQL"])
    semgrep_json("r/a/agent/run-1.json", hit)
    semgrep_json("r/a/agent/run-2.json")
    semgrep_json("r/b/agent/run-2.json", hit)
    for name in ("a/agent/run-1", "a/agent/run-2", "b/agent/run-1", "b/agent/run-2"):
        write(f"r/{name}.metrics.json", '{"cost_usd": 0.25}')
    done = run("scanner", jsonl("d.jsonl", [case("a"), case("b")]), "findings:r/{case}/agent")
    assert done.table("grades")["outcome"].to_list() == ["tp", "fn", "unanswered", "tp"]
    assert done.pick("cost_usd", "unrecorded", "f1") == [1, 1, None]


@pytest.mark.parametrize(
    "place",
    [
        {"file": "db/query.py", "line": "11-12", "cwe": 89},
        {"file": "db/query.py:11", "description": "This is CWE-564."},
        {"file": "db/query.py", "location": "find(), lines 11-12", "cwe": ["CWE-89"]},
        {"location": "db/query.py#L11", "cwe": "CWE-89: SQL injection"},
    ],
)
def test_an_auditor_is_matched_without_a_judge(place):
    report = write("report.json", json.dumps({"findings": [{"id": "1", "title": "Bug"} | place]}))
    auditor = f"auditor:cp {Path(report).absolute()} {{output}}"
    assert run("scanner", jsonl("d.jsonl", [case()]), auditor).pick(*COUNTS) == [1, 0, 0]


def test_a_model_gets_the_whole_project(server):
    claims = [{"kind": "CWE-89", "file": file, "line": 10} for file in ("db/query.py", "hunter2")]
    server.reply = lambda call: chat(json.dumps({"findings": claims}))
    done = run("scanner", jsonl("d.jsonl", [case()]), "openai:m", base_url=server.url)
    assert done.pick(*COUNTS) == [1, 1, 0]
    assert all(f'<file path="{name}">' in server.calls[0].prompt for name in FILES)
    assert "hunter2" not in str(done.table("grades").rows())


def test_owasp_scans_once_and_averages_its_categories():
    tests = {1: ("true,89", 2), 2: ("true,89", 0), 3: ("false,89", 2), 4: ("false,89", 0)}
    tests |= {5: ("false,89", 0), 6: ("false,89", 0), 7: ("true,564", 1), 8: ("false,564", 0)}
    tests |= {9: ("true,22", 1), 10: ("false,22", 1)}
    rows = ["# test name, category, real vulnerability, cwe, Benchmark version: 9, 2030-1-1"]
    for number, (label, alarms) in tests.items():
        write(f"suite/testcode/T{number}.py", "danger\n" * alarms)
        rows.append(f"T{number},any,{label}")
    write("suite/expectedresults-9.csv", "\n".join(rows))
    write("suite/scorecard/tool.html", "answers")
    done = run("scanner", "suite", scanner(), format="owasp")
    assert done.pick(*COUNTS, "tn", "duplicates", "out_of_scope") == [2, 1, 2, 5, 2, 2]
    assert done.metrics["owasp_score"] == pytest.approx((1 / 2 - 1 / 4 + 1 + 0) / 3, abs=1e-6)
    assert "Higher owasp_score is better" in done.stdout
    (files,) = seen()
    assert all(name.startswith("testcode/") for name in files)


def test_realvuln_is_matched_in_order_and_needs_no_checkout():
    def label(line, cwe, vulnerable=True):
        place = {"file": "a.py", "location": {"start_line": line, "end_line": line}}
        return place | {"is_vulnerable": vulnerable, "primary_cwe": cwe, "acceptable_cwes": [cwe]}

    labels = [label(20, "CWE-89"), label(30, "CWE-89"), label(90, "CWE-79", False)]
    truth = {"repo_url": "no-such-repository", "commit_sha": "1" * 40, "findings": labels}
    write("suite/ground-truth/a/ground-truth.json", json.dumps(truth))
    # The first takes the truth at 20, which alone is near the second.
    found = [(25, "CWE-89"), (15, "CWE-89"), (100, ["CWE-79", "CWE-80"]), (30, [])]
    semgrep_json("r/a.json", *(("a.py", *each) for each in found))
    done = run("scanner", "suite", "findings:r/{case}.json", format="realvuln")
    assert done.pick(*COUNTS, "safe_flagged", "out_of_scope") == [1, 2, 1, 1, 1]


def test_a_bandit_without_its_extra_is_named():
    program = Path(write("bandit", "#!/bin/sh\necho 'bandit 1.9.4 {csv,json}'\n"))
    program.chmod(0o755)
    systems = {"s": {"kind": "bandit", "executable": "./bandit"}}
    bandit = ScannerSettings(datasets={"d": {"path": "d"}}, systems=systems).systems["s"]
    with pytest.raises(BadInput, match=r"bandit\[sarif\] is missing"):
        bandit.check()
    write(program, "#!/bin/sh\necho 'bandit 1.9.4 {csv,json,sarif}'\n")
    assert "1.9.4" in bandit.check()
