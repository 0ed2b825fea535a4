"""The generated workflows' own commands, run with stand-ins for pip and for secgauge."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.ci import FILES, scripts
from tests.support.cli import secgauge
from tests.support.files import advisories, jsonl, write


def stand_in(name, script):
    Path(write(f"bin/{name}", f"#!/bin/sh\n{script}\n")).chmod(0o755)


def run(script, **variables):
    here = str(Path.cwd())
    places = dict.fromkeys(("WORKSPACE", "TOOLS", "TMPDIR", "RUNNER_TEMP"), here)
    places |= {"PATH": f"{here}/bin:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary.md"}
    environment = os.environ | places | variables
    return subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("service", FILES)
@pytest.mark.parametrize(("printed", "comment"), [("worse", "worse"), ("", "no verdict")])
def test_a_failing_run_fails_the_job_and_still_leaves_a_comment(service, printed, comment):
    secgauge("init", ".", "--track", "advisory", "--data", advisories(2), "--ci", service)
    stand_in("pip", "git ls-remote --get-url ssh://git@example.invalid/s.git > url")
    stand_in("secgauge", f"env > environment; printf '{printed}'; exit 1")
    login = {"SECGAUGE_GIT_LOGIN": "https://me:token@example.invalid"}
    first, *others = scripts(service)
    assert max(run(first, **login).returncode, *(run(each).returncode for each in others)) == 1
    assert comment in Path("comment.md").read_text()
    assert Path("url").read_text() == "https://me:token@example.invalid/s.git\n"
    assert "me:token" not in Path("environment").read_text()


@pytest.mark.parametrize("service", FILES)
def test_add_keeps_the_install_lines_in_step_and_leaves_the_users(service):
    data = jsonl("s.jsonl", [{"id": "a", "family": "secrets", "text": "x", "expected": []}])
    write("rules/a.yml", "rules: []")
    secgauge("init", ".", "--track", "scanner", "--data", data, "--ci", service)
    path = Path(FILES[service])
    path.write_text(path.read_text().replace("# Install any tool", "echo mine # "))
    for system in (["semgrep", "--set", "config=rules"], ["gitleaks"]):
        done = secgauge("add", "scanner", "--system", *system, "--set", "version=1.2.3")
        assert done.code == 0, done.stderr
    assert secgauge("add", "scanner", "--system", "detect-secrets").code == 0
    install = scripts(service)[0]
    for words in ("echo mine", "pip install semgrep==1.2.3", "Install gitleaks 1.2.3"):
        assert install.count(words) == 1
    assert "detect-secrets" not in install


def test_a_preset_outside_pythons_environment_is_pinned_at_its_version(monkeypatch):
    stand_in("semgrep", "echo 1.20.0")
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)
    data = jsonl("s.jsonl", [{"id": "a", "family": "actions", "text": "x", "expected": []}])
    system = ("--system", "semgrep", "--set", f"config={write('a.yml', 'rules: []')}")
    assert secgauge("init", ".", "--track", "scanner", "--data", data, *system).code == 0
    assert "semgrep==1.20.0" in scripts("github")[0]


def test_the_repositorys_own_project_and_extras_are_installed():
    write("pyproject.toml", '[project]\nname = "a"\nscripts = {triage = "a:main"}\n')
    secgauge("init", ".", "--track", "prevention", "--track", "advisory")
    assert "pip install -r requirements.lock\n" in scripts("github")[0]
    assert secgauge("add", "advisory", "--system", "command:triage --fast").code == 0
    server = ("--set", "tool=mcp:my-server", "--set", "tiers=bare,tool")
    assert secgauge("add", "prevention", *server).code == 0
    assert "pip install -r requirements.lock 'mcp<3,>=2.4' -e .\n" in scripts("github")[0]
