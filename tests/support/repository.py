"""A team's ordinary repository: a small scanner, its rules and its cases."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.cli import Done
from tests.support.files import jsonl, write

SCANNER = """
import json, os, pathlib, sys
from matching import matches

here = pathlib.Path(__file__).parent
if log := os.environ.get("RUNS"):
    with open(log, "a") as file:
        print(json.dumps(os.getcwd()), file=file)
rules = [json.loads(file.read_text()) for file in sorted(here.parent.glob("rules/*.json"))]
results = [
    {
        "ruleId": rule["id"],
        "message": {"text": "found"},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": str(file)}, "region": {"startLine": 1}
        }}],
    }
    for file in pathlib.Path(sys.argv[1]).rglob("*") if file.is_file()
    for rule in rules if matches(rule["word"], file.read_text())
]
run = {"tool": {"driver": {"name": "ours"}}, "results": results}
print(json.dumps({"version": "2.1.0", "runs": [run]}))
"""


def case(number, word=None, kind="sudo"):
    """A Dockerfile that runs `word`, which is a flaw, or else a clean one."""
    return {
        "id": f"c{number:04}",
        "family": "dockerfile",
        "text": f"RUN {word or 'echo'} step{number}\n",
        "expected": [{"kind": kind, "line": 1}] if word else [],
    }


def cases(count=24):
    return [case(number, "sudo" if number % 2 else None) for number in range(count)]


class Repository:
    """The workspace is in `evals`, or at the top if that is empty."""

    def __init__(self, top, evals="", count=24):
        self.top, self.workspace = Path(top), Path(top, evals)
        up = "../" if evals else ""
        write(self.top / "src/scan.py", SCANNER)
        write(self.top / "src/matching.py", "def matches(word, text):\n    return word in text\n")
        self.rule("sudo", "sudo")
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit()
        write(self.workspace / "dvc.yaml", "stages: {plan: {cmd: secgauge stage plan}}\n")
        self.cases(cases(count))
        command = f"python {up}src/scan.py {{input}}"
        self.system = {"kind": "scanner", "command": command, "files": [f"{up}src", f"{up}rules"]}
        self.datasets = {"ours": {"path": "cases.jsonl"}}
        self.params()

    def rule(self, kind, word):
        write(self.top / f"rules/{kind}.json", json.dumps({"id": kind, "word": word}))

    def cases(self, records, name="cases.jsonl"):
        jsonl(self.workspace / name, records)

    def params(self, track="scanner", **settings):
        names = ("advisory", "scanner", "prevention", "contest", "pairs")
        params = {name: {"datasets": {}, "systems": {}} for name in names}
        params[track] = {"datasets": self.datasets, "systems": {"tool": self.system}} | settings
        write(self.workspace / "params.yaml", json.dumps(params, indent=1))

    def call(self, *words):
        done = subprocess.run(words, cwd=self.top, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def git(self, *words):
        return self.call("git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *words)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change")

    def branch(self):
        """Commit what there is to main, and start a pull request."""
        self.commit()
        self.git("switch", "--quiet", "--create", "change")
        return self

    def pr(self, *words, folder="", **variables):
        environment = {name: value for name, value in os.environ.items() if name != "CI"}
        done = subprocess.run(
            ["secgauge", "pr", *words],
            cwd=self.top / folder,
            env=environment | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert "Traceback (most" not in done.stderr or "crashed" in done.stdout, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)
