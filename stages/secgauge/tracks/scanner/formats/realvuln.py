"""RealVuln: vulnerable Python repositories, each at a commit, with their flaws and traps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, Placed, Record, read_document


class _Location(Record):
    start_line: int | None = None
    end_line: int | None = None


class _Label(Record):
    is_vulnerable: bool
    primary_cwe: Filled
    acceptable_cwes: list[Filled]
    file: Filled
    location: _Location = _Location()

    def record(self) -> dict[str, Any]:
        return {
            "cwe": sorted(self.acceptable_cwes, key=lambda cwe: cwe != self.primary_cwe),
            "file": self.file.lstrip("/"),
            "line": self.location.start_line,
            "end_line": self.location.end_line,
        }


class _Repository(Record):
    repo_url: Filled
    commit_sha: Filled
    findings: list[_Label]


def read(path: Path) -> Iterator[Placed[dict[str, Any]]]:
    """`path` is a copy of the repository, or its ground-truth folder."""
    home = path / "ground-truth" if (path / "ground-truth").is_dir() else path
    files = sorted(home.glob("*/ground-truth.json"))
    if not files:
        raise BadInput(f"{path} has no ground-truth/*/ground-truth.json; give RealVuln's folder")
    for file in files:
        labelled = read_document(file, _Repository)
        record = {
            "id": file.parent.name,
            "repository": labelled.repo_url,
            "commit": labelled.commit_sha,
            "expected": [each.record() for each in labelled.findings if each.is_vulnerable],
            "safe": [each.record() for each in labelled.findings if not each.is_vulnerable],
            "matching": "realvuln",
        }
        yield str(file), record
