import json
import subprocess
import sys
from pathlib import Path

import pytest

from secgauge.core.yaml_text import read_yaml
from secgauge.systems.semgrep_rules import copy_for_tests, is_rule
from secgauge.tracks.scanner.formats.semgrep_tests import read
from tests.support.cli import run, secgauge
from tests.support.files import write

# Each rule fires where its pattern is in a line. Ids get their folders in front, as in Semgrep.
SCANNER = """
import json, sys
from pathlib import Path
files = [it for it in Path(sys.argv[2]).rglob("*") if it.is_file()]
top = Path(sys.argv[1]).parent
print(json.dumps({"runs": [{"tool": {"driver": {"name": "t"}}, "results": [
    {"ruleId": ".".join([*config.parent.relative_to(top).parts, rule["id"]]),
     "locations": [{"physicalLocation": {
        "artifactLocation": {"uri": str(file)}, "region": {"startLine": number}}}]}
    for config in top.glob("rules/**/*.yaml") if ".test" not in config.suffixes
    for rule in json.loads(config.read_text())["rules"]
    for file in files
    for number, line in enumerate(file.read_text().splitlines(), 1) if rule["pattern"] in line]}]}))
"""
COMMAND = f"scanner:{sys.executable} scan.py scan.py {{input}}"
TEST = """\
# ruleid: shell
system(a)
# ok: shell
run(a)
# todoruleid: shell
popen(a)
# todook: shell
system("ls")
"""


def rules(path, **patterns):
    listed = [{"id": name, "pattern": pattern} for name, pattern in patterns.items()]
    write(path, json.dumps({"rules": listed}))


def scored():
    write("scan.py", SCANNER)
    return run("scanner", "rules", COMMAND, format="semgrep-tests", source="rules")


def records():
    return {record["id"]: record for _, record in read(Path("rules"))}


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("patterns", "counts"),
    [
        ({"shell": "system("}, [1, 0, 0, 1]),
        ({"shell": "(a)"}, [1, 1, 0, 0]),
        ({"shell": "popen("}, [0, 0, 1, 1]),
        ({"shell": "ruleid"}, [0, 0, 1, 1]),
        ({"shell": "system(", "unlabelled": "run("}, [1, 1, 0, 1]),
    ],
)
def test_a_file_is_held_to_its_own_rules_and_known_gaps_count_for_nothing(patterns, counts):
    rules("rules/shell.yaml", **patterns)
    write("rules/shell.py", TEST)
    assert scored().pick("tp", "fp", "fn", "tn") == counts


def test_a_finding_one_line_off_is_a_miss_and_a_false_alarm():
    rules("rules/shell.yaml", shell="system(")
    write("rules/shell.py", "# ruleid: shell\n\nsystem(a)\n")
    assert scored().pick("tp", "fp", "fn") == [0, 1, 1]


def test_another_files_rule_is_only_listed_even_if_it_has_the_same_id():
    rules("rules/a/shell.yaml", shell="popen(")
    rules("rules/b/shell.yaml", shell="system(")
    write("rules/a/shell.py", "# ruleid: shell\nsystem(a)\n# ok: shell\nsystem(b)\n")
    assert scored().pick("tp", "fp", "fn", "tn", "out_of_scope") == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("line", "left", "ids"),
    [
        ("    #ruleid:a", "", ["a"]),
        ("x = 1  // ruleid: a, b ", "x = 1", ["a", "b"]),
        ("<p><!-- ruleid: a --></p>", "<p></p>", ["a"]),
        ("(* ruleid: a *)", "", ["a"]),
        ("/* ruleid: a */", "", ["a"]),
        ("// ruleid: deepok: a\r", "", ["a"]),
        ("// proruleid: a", "", []),
        ("# okay: a", "# okay: a", []),
    ],
)
def test_label_comments_are_withheld_and_lines_keep_their_numbers(line, left, ids):
    rules("rules/a.yaml", a="x")
    write("rules/a.txt", f"first\n{line}\nlast\n")
    record = records()["a.txt"]
    assert record["text"] == f"first\n{left}\nlast\n"
    assert record["expected"] == [{"kind": name, "line": 3} for name in ids]


def test_tests_are_paired_with_rules_by_name(caplog):
    rules("rules/a.yaml", a="x")
    tests = ["a.js", "a.test.yaml", "a/deep/Dockerfile"]
    for name in [*tests, "a.fixed.js", "a.fixed.test.yaml", "README.md", "lost.py"]:
        write(f"rules/{name}", "# ruleid: a\nx: 1\n")
    assert {name: it["cluster"] for name, it in records().items()} == dict.fromkeys(tests, "a")
    assert "lost.py" in caplog.text


def test_a_folder_of_tests_alone_is_held_to_the_rules_that_its_comments_name():
    rules("rules/shell.yaml", shell="system(", other="run(")
    write("tests/shell.py", TEST)
    write("scan.py", SCANNER)
    done = run("scanner", "tests", COMMAND, format="semgrep-tests", source="rules")
    assert done.pick("tp", "fp", "fn") == [1, 0, 0]


def test_a_folder_without_tests_is_refused():
    rules("rules/a.yaml", a="x")
    assert "has no rule's test file" in scored().error()


def test_semgrep_gets_the_rules_alone_without_paths_and_with_shared_ids_told_apart():
    write("rules/a.yaml", "rules:\n- {id: same, paths: {include: [x]}}\n")
    write("rules/sub/b.yml", "rules:\n- {id: same}\n- {id: own}\n")
    write("rules/broken.yaml", "rules: [")
    write("rules/a.test.yaml", "rules:\n- {id: own}\n")
    write("rules/settings.yaml", "a: 1\n")
    copy_for_tests(Path("rules"), Path("copy"))
    assert {it.name for it in Path("copy").rglob("*.y*")} == {"a.yaml", "b.yml", "broken.yaml"}
    (first,), (second, third) = (
        json.loads(Path("copy", name).read_text())["rules"] for name in ("a.yaml", "sub/b.yml")
    )
    assert list(first) == ["id"]
    assert third == {"id": "own"}
    assert [is_rule(it["id"], "same", "sub/b") for it in (first, second)] == [False, True]


@pytest.mark.parametrize("workspace", [".", "evals"])
def test_init_enters_each_folder_of_rules_where_it_lies(workspace):
    for folder in ("go", "python"):
        rules(f"{folder}/web/shell.yaml", shell="system(")
        write(f"{folder}/web/shell.txt", TEST)
    write("deploy/app.yaml", "a: 1\n")
    write("deploy/app.py", "x = 1\n")
    git("init")
    git("add", ".")
    done = secgauge("init", workspace, "--format", "semgrep-tests", "--set", "version=1.0")
    assert done.code == 0, done.stderr
    params = read_yaml(Path(workspace, "params.yaml").read_text(), "params")["scanner"]
    up = "" if workspace == "." else "../"
    assert [it["path"] for it in params["datasets"].values()] == [f"{up}go", f"{up}python"]
    systems = [(it["config"], it["datasets"]) for it in params["systems"].values()]
    assert systems == [(f"{up}go", ["go"]), (f"{up}python", ["python"])]


def test_init_without_rules_says_what_to_give():
    git("init")
    assert "--data" in secgauge("init", ".", "--format", "semgrep-tests").error()
    assert not Path("params.yaml").exists()


def test_a_pull_request_lists_findings_in_other_rules_files_and_fails_on_a_loss():
    rules("rules/shell.yaml", shell="system(")
    rules("rules/code.yaml", code="eval(")
    write("rules/shell.py", TEST)
    write("rules/code.py", "# ruleid: code\neval(a)\n")
    write("scan.py", SCANNER)
    git("init", "-b", "main")
    words = ["--format", "semgrep-tests", "--system", COMMAND, "--set", "source=rules"]
    assert secgauge("init", ".", *words).code == 0
    git("add", ".")
    git("commit", "-m", "Start")
    rules("rules/code.yaml", code="(a)")
    write("rules/code.py", "# ruleid: code\neval(a)\n# ruleid: code\nexec(a)\n")
    done = secgauge("pr", "--md")
    assert done.code == 0, done.stdout
    assert "outside the labelled scope: 3 by rules.code, in shell.py" in done.stdout
    assert "false alarm" not in done.stdout
    rules("rules/shell.yaml", shell="nothing")
    done = secgauge("pr", "--md")
    assert done.code == 1
    assert "Lost: 1 of shell" in done.stdout
