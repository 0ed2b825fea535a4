"""Two ordinary repositories, gated by the generated workflow's own commands in fresh clones.

Nothing is a stand-in: pip installs secgauge and each tool, which needs a package index.
"""

import json
import os
import subprocess
import sys

import pytest

from scripts.local_scanners import HOME
from tests.support.ci import scripts
from tests.support.files import ROOT, write
from tests.support.workspace import Workspace

pytestmark = pytest.mark.live

AGENT = """
import json, pathlib, sys
from agent.matching import matches

def main():
    folder, output = map(pathlib.Path, sys.argv[1:])
    rules = [json.loads(it.read_text()) for it in pathlib.Path(__file__).parent.glob("rules/*")]
    results = [
        {"ruleId": rule["id"], "message": {"text": "found"}, "properties": {"cwe": rule["cwe"]},
         "locations": [{"physicalLocation": {
             "artifactLocation": {"uri": str(file)}, "region": {"startLine": number}}}]}
        for file in folder.rglob("*.py")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        for rule in rules if matches(rule["calls"], line)
    ]
    run = {"tool": {"driver": {"name": "agent"}}, "results": results}
    output.write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
"""
MATCHING = """
def matches(calls, line):
    return any(f" {call}(" in line for call in calls)
"""
PYPROJECT = """
[project]
name = "agent"
version = "1"
scripts = {agent = "agent.cli:main"}
"""


def case(name, call, cwe=None):
    return {
        "id": name,
        "family": "code",
        "filename": "app.py",
        "text": f"import os, pickle\n\n\ndef {name}(given):\n    return {call}(given)\n",
        "expected": [{"kind": f"cwe-{cwe}", "line": 5}] if cwe else [],
    }


def cases(*more):
    calls = {"os.system": 78, "os.popen": 78, "eval": 95, "len": None}
    records = [
        case(f"{call.removeprefix('os.')}_{number}", call, cwe)
        for call, cwe in calls.items()
        for number in range(12)
    ]
    return {"tests/cases.jsonl": "".join(json.dumps(each) + "\n" for each in [*records, *more])}


class SemgrepRules:
    service = "gitlab"
    system = ("--system", "semgrep", "--set", "config=rules")
    files = {}
    ci_settings = {}
    cannot_load = ({"rules/shell.yml": "rules: [{id: shell, patern: x}]\n"}, "invalid config")

    @staticmethod
    def rule(name, cwe, *calls):
        rule = {"id": name, "message": name, "severity": "ERROR", "languages": ["python"]}
        rule["metadata"] = {"cwe": [f"CWE-{cwe}"]}
        rule["pattern-either"] = [{"pattern": f"{call}(...)"} for call in calls]
        return {f"rules/{name}.yml": json.dumps({"rules": [rule]})}


class PythonAgent:
    service = "github"
    system = ("--system", "auditor:agent {input} {output}")
    files = {
        "pyproject.toml": PYPROJECT,
        ".gitignore": "__pycache__/\n*.egg-info/\n",
        "src/agent/__init__.py": "",
        "src/agent/cli.py": AGENT,
        "src/agent/matching.py": MATCHING,
    }
    # An agent may call a model, so CI runs it only with a budget.
    ci_settings = {"SECGAUGE_BUDGET_USD": "1"}
    cannot_load = ({"src/agent/matching.py": "import absent_module\n"}, "absent_module")

    @staticmethod
    def rule(name, cwe, *calls):
        rule = {"id": name, "cwe": f"CWE-{cwe}", "calls": calls}
        return {f"src/agent/rules/{name}.json": json.dumps(rule)}


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """The variables of a machine that has secgauge from a wheel, and no other Python package."""
    home = Workspace(tmp_path_factory.mktemp("machine"))
    home.call(sys.executable, "-m", "venv", "environment")
    clean = {"PATH": f"{home.path}/environment/bin{os.pathsep}{os.defpath}", "PYTHONPATH": ""}
    home.call("pip", "wheel", "--no-deps", Workspace.of_checkout(home / "secgauge").path, **clean)
    (wheel,) = home.path.glob("secgauge-*.whl")
    home.call("pip", "install", "-c", ROOT / "requirements.lock", wheel, **clean)
    return clean | {"TOOLS": str(home / "tools")}


class Project:
    """A repository whose maintainer has just set secgauge up, and the CI that gates it."""

    def __init__(self, path, tool, machine):
        self.tool, self.machine, self.origin = tool, machine, Workspace(path)
        rules = tool.rule("shell", 78, "os.system") | tool.rule("evaluation", 95, "eval")
        self._commit(self.origin, tool.files | rules | cases() | {"README.md": "A tool.\n"})
        own = machine | {"PATH": f"{machine['PATH']}{os.pathsep}{HOME / 'bin'}"}
        if "pyproject.toml" in tool.files:
            self.origin.call("pip", "install", "--editable", ".", **own)
        data = ("--track", "scanner", "--data", "tests/cases.jsonl")
        self.origin.call("secgauge", "init", ".", *data, *tool.system, "--ci", tool.service, **own)
        self.first_verdict = self.origin.call("secgauge", "pr", "HEAD", **own)
        self.origin.commit()

    @staticmethod
    def _commit(repository, files):
        for name, text in files.items():
            write(repository / name, text)
        repository.commit()

    def pull_request(self, files, folder):
        """The job's exit code and its comment, for a change to these files."""
        clone = self.origin.clone(folder / "clone")
        base = clone.call("git", "rev-parse", "HEAD").strip()
        self._commit(clone, files)
        variables = os.environ | self.machine | {"CI": "true", "WORKSPACE": "."}
        variables |= self.tool.ci_settings
        variables |= dict.fromkeys(("TARGET", "CI_MERGE_REQUEST_DIFF_BASE_SHA"), base)
        variables |= dict.fromkeys(("RUNNER_TEMP", "TMPDIR"), str(folder))
        variables |= {name: str(folder / name) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_PATH")}
        codes = [
            subprocess.run(["bash", "-ec", script], cwd=clone.path, env=variables).returncode
            for script in scripts(self.tool.service, clone.path)
        ]
        if self.tool.service == "gitlab":
            (clone / "comment.md").rename(folder / "comment.md")
        assert not clone.changes()
        return max(codes), (folder / "comment.md").read_text()


@pytest.fixture(scope="module", params=[SemgrepRules, PythonAgent])
def project(request, machine, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("origin"), request.param, machine)


def test_init_and_pr_give_the_first_verdict(project):
    assert "no workspace" in project.first_verdict
    assert "0.800" in project.first_verdict


def test_an_edit_to_the_readme_passes(project, tmp_path):
    code, comment = project.pull_request({"README.md": "Our tool.\n"}, tmp_path)
    assert (code, "nothing changed" in comment) == (0, True), comment


def test_an_improvement_passes(project, tmp_path):
    wider = project.tool.rule("shell", 78, "os.system", "os.popen")
    code, comment = project.pull_request(wider, tmp_path)
    assert (code, "got better" in comment) == (0, True), comment


def test_a_new_rule_with_its_first_case_passes(project, tmp_path):
    rule = project.tool.rule("unpickling", 502, "pickle.loads")
    code, comment = project.pull_request(rule | cases(case("load", "pickle.loads", 502)), tmp_path)
    assert (code, "Added: load" in comment) == (0, True), comment


def test_a_broken_rule_fails(project, tmp_path):
    code, comment = project.pull_request(project.tool.rule("evaluation", 95, "evil"), tmp_path)
    assert (code, "Lost: 12 of cwe-95" in comment) == (1, True), comment


def test_a_noisy_new_rule_file_fails(project, tmp_path):
    code, comment = project.pull_request(project.tool.rule("noisy", 78, "len"), tmp_path)
    assert (code, "12 by" in comment, "noisy" in comment) == (1, True, True), comment


def test_a_file_that_the_tool_cannot_load_fails(project, tmp_path):
    files, cause = project.tool.cannot_load
    code, comment = project.pull_request(files, tmp_path)
    assert (code, cause in comment) == (1, True), comment
