"""A copy of this repository in which real git and DVC run."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.files import ROOT

_SHIPPED = (
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes", ".gitignore"),
    *("Makefile", "dvc.lock", "dvc.yaml", "params.yaml", "requirements.lock"),
    *(".github", "ci", "scripts"),
    *("data/raw", "data/systems", "metrics", "stages"),
)


class Workspace:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def unpacked(cls, path):
        for name in _SHIPPED:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, path / name)
        return cls(path)

    @classmethod
    def of_checkout(cls, path):
        """The whole checkout as it is, committed."""
        words = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True).stdout
        copy = cls(path)
        for name in names.split("\0"):
            if (ROOT / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy / name)
        copy.commit()
        return copy

    def copy(self, path):
        return Workspace(shutil.copytree(self.path, path, symlinks=True))

    def clone(self, path):
        self.call("git", "clone", "--quiet", ".", path)
        return Workspace(path)

    def __truediv__(self, name):
        return self.path / name

    def call(self, *words, check=True, **environment):
        environment = os.environ | {"PYTHONPATH": str(self / "stages")} | environment
        done = subprocess.run(
            list(map(str, words)),
            cwd=self.path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert (done.returncode == 0) == check, done.stdout
        return done.stdout

    def commit(self):
        self.call("git", "init", "--quiet")
        self.call("git", "add", "--all")
        self.call("git", "commit", "--quiet", "--message", "Change")

    def repro(self, *words, **environment):
        """The stages that ran, less `plan` and `report`, which stand around any change."""
        printed = self.call("dvc", *(words or ["repro"]), **environment)
        return set(re.findall(r"Running stage '(.+)':", printed)) - {"plan", "report"}

    @contextmanager
    def params(self):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        yield params
        yaml.dump(params, self / "params.yaml")

    def keep_only(self, track, **settings):
        """Empty every track, then give one of them these settings."""
        with self.params() as params:
            for each in params.values():
                each.update(datasets={}, systems={}, gates=[], baseline=None)
            params[track].update(settings)

    def metrics(self, name):
        return json.loads((self / f"metrics/{name}.json").read_text())

    def changes(self):
        return self.call("git", "status", "--porcelain")


class Team(Workspace):
    """A workspace that `secgauge init` made, which holds no code."""

    def __init__(self, path, code=ROOT / "stages"):
        super().__init__(path)
        self.code = code

    @classmethod
    def init(cls, path, *words, code=ROOT / "stages"):
        cls(Path(), code).call("secgauge", "init", path, *words)
        return cls(Path(path).resolve(), code)

    def clone(self, path):
        return Team(super().clone(path).path, self.code)

    def call(self, *words, **environment):
        return super().call(*words, **{"PYTHONPATH": str(self.code)} | environment)
