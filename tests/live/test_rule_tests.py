"""Rule tests, against Semgrep's own `--test`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from scripts.local_scanners import HOME
from tests.support.cli import run
from tests.support.files import write

pytestmark = pytest.mark.live

RULE = "rules:\n- {id: risky, message: m, severity: ERROR, %s}\n"
FILES = {
    "shell.yaml": RULE % "languages: [python], pattern: os.system(...), paths: {include: [src]}",
    "shell.py": "# ruleid: risky\nos.system(a)\n# todook: risky\nos.system('ls')\neval(a)\n",
    "code.yaml": RULE % "languages: [python], pattern: eval(...)",
    "code.py": "# ruleid: risky\nexec(a)\n# ok: risky\neval('1')\n",
    "pod.yaml": RULE % "languages: [yaml], pattern: 'privileged: true'",
    "pod.test.yaml": "a: 1\n# ruleid: risky\nprivileged: true\n",
}


def test_the_same_files_fail_as_under_semgrep_test(monkeypatch):
    monkeypatch.setenv("PATH", str(HOME / "bin"), prepend=os.pathsep)
    for name, text in FILES.items():
        write(f"rules/{name}", text)
    words = ["semgrep", "--test", "--metrics=off", "--disable-version-check", "--json", "rules"]
    tested = json.loads(subprocess.run(words, capture_output=True, check=False).stdout)["results"]
    failed = {Path(name).stem for name, it in tested.items() if not it["checks"]["risky"]["passed"]}
    done = run("scanner", "rules", "semgrep", format="semgrep-tests", config="rules")
    assert done.pick("tp", "fp", "fn", "out_of_scope") == [2, 1, 1, 2]
    assert set(done.table("grades").filter(loss=1)["cluster"]) == failed == {"code"}
