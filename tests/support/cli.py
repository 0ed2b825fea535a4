"""Calling the command line as a user would, in this process."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from click.testing import CliRunner

from secgauge.cli.main import main


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str
    out: Path = Path("out")

    @property
    def metrics(self):
        assert self.code == 0, self.stderr
        return json.loads((self.out / "metrics.json").read_text())

    def pick(self, *keys):
        metrics = self.metrics
        return [metrics[key] for key in keys]

    def table(self, name):
        assert self.code == 0, self.stderr
        return pl.read_parquet(self.out / f"{name}.parquet")

    def error(self, code=2):
        """The one message of a run that failed with this exit code."""
        assert self.code == code, self.stdout + self.stderr
        (message,) = [line for line in self.stderr.splitlines() if line.startswith("error: ")]
        return message


def secgauge(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    return Done(result.exit_code, result.stdout, result.stderr)


def arguments(track, data, system, *, format=None, judge=None, flags=(), **settings):
    """`a__b` stands for the key `a.b`."""
    words = [track, "--data", data, "--system", system, *flags]
    words += ["--format", format] * bool(format) + ["--judge", judge] * bool(judge)
    for key, value in settings.items():
        words += ["--set", f"{key.replace('__', '.')}={value}"]
    return list(map(str, words))


def run(*what, out="out", **settings):
    done = secgauge("run", *arguments(*what, **settings), "--out", out)
    done.out = Path(out)
    return done


def ask(server, data, system="openai:m", **settings):
    return run("advisory", data, system, base_url=server.url, **settings)
