"""OWASP Benchmark, for Java or Python: one project, in which each test's file is a case."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.records import Filled, Placed, Record
from secgauge.core.sheets import csv_rows
from secgauge.core.validation import validate

# Its labels, and the results and scorecards of tools, give the answers away.
_WITHHELD = ["expectedresults*", "results", "scorecard", "data/benchmark-*.xml", "target"]


class _Test(Record):
    name: Filled
    real_vulnerability: bool
    cwe: int = Field(gt=0)


def read(path: Path) -> Iterator[Placed[dict[str, Any]]]:
    """`path` is a copy of the repository, or the expectedresults file at its top."""
    home = path if path.is_dir() else path.parent
    labels = sorted(path.glob("expectedresults*.csv")) if path.is_dir() else [path]
    if len(labels) != 1:
        raise BadInput(
            f"{path} has {len(labels)} expectedresults files; give the top folder of OWASP "
            "Benchmark, or the one file to use"
        )
    files = {
        file.stem: file.relative_to(home).as_posix()
        for pattern in ("testcode/*.py", "src/main/java/**/testcode/*.java")
        for file in home.glob(pattern)
    }
    # Its header is a comment, which ends in the suite's version and date.
    header = "name,category,real_vulnerability,cwe"
    text = re.sub(r"\A\s*#.*", header, read_text(labels[0]))
    for where, row in csv_rows(text, labels[0], ["name", "real_vulnerability", "cwe"]):
        test = validate(_Test, row, where)
        if test.name not in files:
            raise BadInput(f"{where}: {home} has no file for {test.name}; copy the whole suite")
        label = [{"cwe": test.cwe}]
        record = {
            "id": test.name,
            "project": "owasp",
            "folder": ".",
            "withhold": _WITHHELD,
            "filename": files[test.name],
            "expected": label if test.real_vulnerability else [],
            "safe": [] if test.real_vulnerability else label,
            "scope": [f"cwe-{test.cwe}"],
            "matching": "owasp",
        }
        yield where, record
