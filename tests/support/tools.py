"""A team's own agent in a repository, and environments in which it is installed."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.cli import run
from tests.support.contests import git
from tests.support.files import advisory, jsonl, write

# It answers with the level that its `answer` gives, and counts its calls in the file CALLS.
SERVE = """
import json, os, sys
def main():
    for line in sys.stdin:
        with open(os.environ["CALLS"], "a") as calls:
            calls.write("x")
        text = json.dumps({"package": "pkg2", "severity": answer(), "action": "patch"})
        print(json.dumps({"id": json.loads(line)["id"], "text": text}), flush=True)
if __name__ == "__main__":
    main()
"""
# A build back end with no dependencies, so that pip needs no index.
BACKEND = """
import os, zipfile
def _wheel(folder, files):
    info = "agent-1.dist-info/"
    files |= {
        info + "METADATA": "Metadata-Version: 2.1\\nName: agent\\nVersion: 1\\n",
        info + "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        info + "entry_points.txt": "[console_scripts]\\nagent = agent.cli:main\\n",
    }
    with zipfile.ZipFile(os.path.join(folder, "agent-1-py3-none-any.whl"), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
        wheel.writestr(info + "RECORD", "".join(name + ",,\\n" for name in files))
    return "agent-1-py3-none-any.whl"
def build_wheel(folder, *_, **__):
    names = [name for name in os.listdir("src/agent") if "." in name]
    return _wheel(folder, {"agent/" + name: open("src/agent/" + name).read() for name in names})
def build_editable(folder, *_, **__):
    if os.environ.get("STYLE") != "finder":
        return _wheel(folder, {"_agent.pth": os.path.abspath("src")})
    from setuptools.command.editable_wheel import _finder_template
    finder = _finder_template("agent", {"agent": os.path.abspath("src/agent")}, {})
    name = "__editable___agent_1_finder"
    return _wheel(folder, {name + ".py": finder, "agent.pth": f"import {name}; {name}.install()"})
"""
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
    'backend-path = ["."]\n',
    "backend.py": BACKEND,
    "README.md": "An agent.\n",
    ".gitignore": "__pycache__/\n/out/\n",
    "src/agent/__init__.py": "",
    "src/agent/level.txt": "high",
    "src/agent/cli.py": "from agent.levels import answer\n" + SERVE,
    "src/agent/levels.py": "import pathlib\n"
    "answer = lambda: pathlib.Path(__file__).with_name('level' + '.txt').read_text()\n",
}
PIP = "pip install --quiet --no-index --disable-pip-version-check"


def commit(files):
    for name, text in files.items():
        write(name, text)
    git(".", "init", "--quiet")
    git(".", "add", "--all")
    git(".", "commit", "--quiet", "--allow-empty", "--message=Change")


def install(environment, *words):
    """Makes an environment, has pip install into it, and gives its folder of programs."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    pip = Path(sysconfig.get_path("scripts"), "python")
    options = [*PIP.split()[1:], "--no-build-isolation", f"--prefix={environment}"]
    subprocess.run([pip, "-m", "pip", *options, *words], check=True)
    script = Path(environment, "bin", "agent")
    script.write_text(f"#!{environment}/bin/python\n" + script.read_text().partition("\n")[2])
    return str(script.parent)


def cases(folder):
    """One advisory, whose severity is high."""
    return jsonl(Path(folder, "cases.jsonl"), [advisory(2)])


class Agent:
    """Runs an adapter on one advisory, from the current folder."""

    def __init__(self, folder):
        self._data, self.log = cases(folder), Path(write(Path(folder, "calls"), ""))

    def run(self, command, **settings):
        if isinstance(settings.get("source"), list):
            settings["source"] = json.dumps(settings["source"])
        return run("advisory", self._data, f"command:{command}", retries=0, **settings)

    def is_right(self, command, **settings):
        return self.run(command, **settings).metrics["severity_accuracy"] == 1

    @property
    def calls(self):
        return len(self.log.read_text())
