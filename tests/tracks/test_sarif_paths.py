"""Which case a path in a report made elsewhere belongs to."""

from pathlib import Path

import pytest

from secgauge.findings.case_paths import cases_of, hashed_files
from tests.support.cli import run
from tests.support.files import jsonl, result, sarif, write

FILES = hashed_files({"login": "login.py", "utils": "utils.py", "note": "snippet.txt"})


@pytest.mark.parametrize(
    "expected",
    [
        {"templates/login.html": None},
        {"utils.py": "utils", "templates/login.html": None},
        {"login/login.py": "login", "node_modules/x/utils.js": None},
        {"/s/login.py": "login", "/s/.venv/site-packages/x/utils.py": None},
        {"/s/login.py": "login", "/s/docs/utils/index.md": None},
        {"/s/login.py": "login", "/s/utils.js": "utils", "/s/note/a/b.c": "note"},
        {"/s/login.js": "login", "/s/utils.js": "utils"},
        {"a/login.py": "login", "b/c/utils.txt": "utils", "d/note.go": "note"},
        {"/vendor/login/other.py": "login"},
        {"utils/login.html": "utils"},
    ],
)
def test_only_a_cases_own_files_are_in_it(expected):
    found = cases_of(expected, FILES)
    assert {path: found.get(path) for path in expected} == expected


@pytest.mark.parametrize(
    "setting", [{"exclude": "dropped.txt"}, {"only": "secrets"}, {"claims": "secrets"}]
)
def test_a_finding_of_a_dropped_case_is_not_credited_to_another(setting):
    case = {"filename": "login.py", "text": "x", "expected": ["key"]}
    cases = [case | {"id": "login"}, case | {"id": "quokka", "family": "dockerfile"}]
    write("dropped.txt", "quokka\n")
    report = sarif("r.sarif", [result("quokka/login.py")])
    done = run("scanner", jsonl("d.jsonl", cases), f"sarif:{report}", **setting)
    assert done.pick("cases", "tp", "fn") == [1, 0, 1]
    assert b"quokka" not in Path("out/cases.parquet").read_bytes()
