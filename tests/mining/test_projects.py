import ast
import json
import sys
from pathlib import Path

import pytest

from tests.support.cli import secgauge
from tests.support.history import History, function, mine

SCANNER = """
import json, pathlib, sys
root = pathlib.Path(sys.argv[1])
results = [
    {"ruleId": "CWE-95", "message": {"text": "eval"}, "locations": [{"physicalLocation": {
        "artifactLocation": {"uri": path.relative_to(root).as_posix()},
        "region": {"startLine": number}}}]}
    for path in sorted(root.rglob("*.py"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if "eval(" in line
]
run = {"tool": {"driver": {"name": "grep"}}, "results": results}
print(json.dumps({"version": "2.1.0", "runs": [run]}))
"""


def code(name, *lines):
    return f"def {name}(x):\n" + "".join(f"    {line}\n" for line in lines)


def cases():
    return [json.loads(line) for line in Path("out/cases.jsonl").read_text().splitlines()]


def tree(case):
    root = Path("out", case["folder"])
    return {str(it.relative_to(root)): it.read_text() for it in root.rglob("*") if it.is_file()}


def score(*words):
    Path("scan.py").write_text(SCANNER)
    system = ["--system", f"scanner:{sys.executable} scan.py {{input}}"]
    system += ["--set", "claims=[code]"]
    done = secgauge("run", "scanner", "--data", "out/cases.jsonl", *system, *words, "--out", "run")
    assert done.code == 0, done.stderr
    return json.loads(Path("run/metrics.json").read_text())


@pytest.fixture
def fixes():
    """Flaws that the scanner clears, still reports, and misses; and one that nobody fixed."""
    history = History()
    first = {f"{name}.py": code(name, "return eval(x)") for name in ("gone", "guarded", "other")}
    history.commit(first | {"missed.py": function("missed", 0)})
    guard = ["if x:", "    x = x.strip()", "    x = x.lower()", "    check(x)", "return eval(x)"]
    return [
        history.commit({"gone.py": code("gone", "return int(x)")}),
        history.commit({"guarded.py": code("guarded", *guard)}),
        history.commit({"missed.py": function("missed", 1)}),
    ]


def test_a_flaw_is_cleared_only_if_it_is_found_before_the_fix_and_not_after(fixes):
    done = mine("shop", "--projects", "out", commits=fixes)
    assert "Wrote 3 flaws from 3 fixes" in done.stdout
    metrics = score()
    assert [metrics[name] for name in ("tp", "fn", "fp", "tn", "cleared")] == [2, 1, 1, 2, 1]
    assert metrics["cleared_rate"] == pytest.approx(1 / 3, abs=1e-3)


def test_a_flaw_whose_fix_is_not_scored_is_not_in_the_rate(fixes):
    mine("shop", "--projects", "out", commits=fixes)
    Path("out/cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases()[:-1]))
    assert score()["cleared_rate"] == 0.5


@pytest.mark.parametrize(("cwe", "found"), [("CWE-95", 1), ("CWE-22", 0)])
def test_with_a_cwe_a_finding_of_it_counts_anywhere_in_the_function(cwe, found):
    history, body = History(), [*(f"x += {n}" for n in range(8)), "return eval(x)"]
    history.commit({"f.py": code("f", *body), "g.py": code("g", "return eval(x)")})
    fix = history.commit({"f.py": code("f", "check(x)", *body)})
    link = {"type": "FIX", "url": f"https://example.invalid/team/shop/commit/{fix}"}
    Path("a.json").write_text(json.dumps({"id": "A-1", "details": cwe, "references": [link]}))
    mine("shop", "--osv", "a.json", "--projects", "out")
    metrics = score()
    assert [metrics[name] for name in ("tp", "fp", "cleared")] == [found, found, 0]


def test_no_comment_test_or_document_reaches_a_project_and_lines_keep_their_numbers():
    history = History()
    others = {
        "a.c": "#define MAX 9 // TELL\n#define A /* TELL \\\n TELL */ 1\nint/*TELL*/f(void);\n",
        "b.rs": "/// TELL\nfn f() {}\n#[cfg(test)]\nmod tests {\n    fn TELL() {}\n}\nfn g() {}\n",
        "c.go": '//go:build linux\npackage c // TELL\nvar u = "http://x"\n',
        "cve_2024_1234.js": "/* TELL\n TELL */\nlet a = 'CVE-2024-1234' // TELL\n",
        "CHANGES.md": "TELL",
        "tests/test_f.py": "TELL = 1\n",
    }
    top = '"""TELL\nTELL"""\nclass E:\n    """TELL"""\n'
    history.commit(others | {"f.py": top + code("f", "# TELL", "return eval(x)  # nosec TELL")})
    fix = history.commit({"f.py": top + code("f", "# TELL CVE-2024-1234", "return int(x)")})
    mine("shop", "--projects", "out", commits=[fix])
    before, after = map(tree, cases())
    assert before["f.py"].split("\n")[6] == "    return eval(x)"
    for files in (before, after):
        ast.parse(files.pop("f.py"))
        assert files == {
            "a.c": "#define MAX 9\n#define A  \\\n 1\nint f(void);\n",
            "b.rs": "\nfn f() {}\n#[cfg(test)]\nconst _: () = ();\n\n\nfn g() {}\n",
            "c.go": '//go:build linux\npackage c\nvar u = "http://x"\n',
            "note.js": "\n\nlet a = 'note'\n",
        }
    assert not any("TELL" in tree(case)["f.py"] for case in cases())


def test_a_fix_that_left_the_flaw_has_no_safe_place():
    history = History()
    history.commit({"f.py": function("f", 0)})
    first, second = (history.commit({"f.py": function("f", value)}) for value in (1, 2))
    mine("shop", "--projects", "out", commits=[first, second])
    names = [f"{first[:12]}-before", f"{second[:12]}-before", f"{second[:12]}-after"]
    assert [case["id"] for case in cases()] == names


def test_reviews_let_flaws_in_and_a_models_are_marked():
    history = History()
    history.commit({f"{name}.py": code(name, "return eval(x)") for name in "fg"})
    history.commit({f"{name}.py": code(name, "return int(x)") for name in "fg"}, "Fix")
    words = ["shop", "--grep", "fix", "--projects", "out"]
    assert "no pair is labelled faulty" in mine(*words).stderr
    pair = mine("shop", "--grep", "fix").changed["g"]
    Path("reviews.csv").write_text(f"id,verdict,model\n{pair['id']},faulty,m-1\n")
    mine(*words, "--reviews", "reviews.csv")
    assert [label["file"] for label in cases()[0]["expected"]] == ["g.py"]
    assert score()["cleared"] == 1
    report = Path("run/report.md").read_text()
    assert "model-labelled" in report
    assert "m-1" in report


def test_mining_again_replaces_only_its_own_files(fixes):
    mine("shop", "--projects", "out", commits=fixes)
    Path("out/notes.txt").write_text("mine")
    first = cases()
    mine("shop", "--projects", "out", commits=fixes[:1])
    assert cases() == first[:2]
    assert len(list(Path("out/trees").glob("*/gone.py"))) == 2
    assert {it.name for it in Path("out").iterdir()} == {"cases.jsonl", "trees", "notes.txt"}
    Path("theirs/trees").mkdir(parents=True)
    assert "did not write" in mine("shop", "--projects", "theirs", commits=fixes).stderr
