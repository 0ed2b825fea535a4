"""Small git repositories that tests build, and mining them."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.cli import secgauge


class History:
    def __init__(self, folder="shop"):
        self.path = Path(folder)
        self.path.mkdir(parents=True)
        self.day = 0
        self.git("init", "-q", "-b", "main")

    def git(self, *words):
        """Each command happens a day after the last, from the start of 2024."""
        self.day += 1
        date = f"{1704067200 + self.day * 86400} +0000"
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", "-C", self.path, *words]
        return subprocess.check_output(command, env=os.environ | dates, text=True).strip()

    def commit(self, files, message="Change"):
        """A file's content is text, bytes, or None to delete it."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")


def mine(*words, commits=(), out="pairs.jsonl"):
    """The run, with its `pairs`, and the `changed` ones among them by name."""
    if commits:
        Path("commits.txt").write_text("\n".join(commits))
        words += ("--commits", "commits.txt")
    Path(out).unlink(missing_ok=True)
    done = secgauge("mine", *words, "--out", out, "--verbose")
    lines = Path(out).read_text().splitlines() if done.code == 0 else []
    done.pairs = [json.loads(line) for line in lines]
    done.changed = {
        pair["name"]: pair for pair in done.pairs if "unchanged" not in pair["evidence"]["basis"]
    }
    return done


def mine_one_fix(before, after, *words):
    history = History()
    history.commit(before)
    return mine(history.path, *words, commits=[history.commit(after)])


def names(side, role):
    return [each["name"] for each in side[role]]


def left_out(done, reason):
    return [line for line in done.stdout.splitlines() if line.startswith(f"{reason}: ")]


def function(name, value):
    return f"def {name}(x):\n    return x + {value}\n\n\n"
