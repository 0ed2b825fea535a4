"""The contest track's own format, and turning each contest into a case for each truth."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Self

import polars as pl
from pydantic import Field, model_validator

from secgauge.core.digest import digest_path
from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, unique
from secgauge.core.tables import Row
from secgauge.execute.git import is_plain_folder
from secgauge.findings.audits import Severity
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.importing import dataset_records
from secgauge.tracks.settings import Dataset

_Line = Annotated[int, Field(ge=1, lt=10**9)]


class Codebase(Record):
    repository: Filled
    commit: MaybeFilled = None


class Truth(Record):
    id: Filled
    severity: Severity
    title: Filled
    description: MaybeFilled = None
    file: MaybeFilled = None
    """The path of the file that holds the flaw."""
    line: _Line | None = None
    """The flaw's first line in that file."""
    end_line: _Line | None = None
    """Its last line, if it has several."""

    @model_validator(mode="after")
    def _lines_are_in_a_file(self) -> Self:
        if self.line and not self.file:
            raise ValueError("it has a `line` and no `file`; add the file")
        if self.end_line and not (self.line and self.line <= self.end_line):
            raise ValueError("`end_line` needs a `line` that is no greater; correct them")
        return self


class ContestRecord(Record):
    id: Filled
    truths: Sequence[Truth] = Field(min_length=1)
    platform: MaybeFilled = None
    codebases: Sequence[Codebase] = ()


def read(dataset: Dataset, settings: ContestSettings) -> Iterator[Placed[Row]]:
    records = dataset_records("contest", dataset, ContestRecord)
    for where, contest in unique(records, lambda contest: contest.id):
        codebases = [_pinned(codebase, dataset.path, where) for codebase in contest.codebases]
        for number, truth in enumerate(contest.truths, 1):
            row = {
                "case_id": f"{contest.id}/{truth.id}",
                "cluster": contest.id,
                "contest": contest.id,
                "platform": contest.platform,
                "codebases": codebases,
                "truth_id": truth.id,
                "severity": truth.severity,
                "title": truth.title,
                "description": truth.description or "",
                **truth.model_dump(include={"file", "line", "end_line"}),
            }
            yield f"{where}, truth {number}", row


def _pinned(codebase: Codebase, dataset: Path, where: str) -> Row:
    """Check a codebase. For a plain folder, the digest of its content stands for a commit."""
    address = codebase.repository
    if re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", address, re.IGNORECASE):
        raise BadInput(f"{where}: a repository's address holds a login; leave that to git's helper")
    if not is_plain_folder(address):
        return codebase.model_dump()
    if codebase.commit:
        raise BadInput(f"{where}: {address} has no commits; name the root of its repository")
    if dataset.resolve().is_relative_to(Path(address).resolve()):
        raise BadInput(f"{where}: an auditor would find the truths in {address}; move them out")
    return {"repository": address, "commit": digest_path(Path(address))}


def folders(cases: pl.DataFrame) -> set[Path]:
    addresses = {each["repository"] for codebases in cases["codebases"] for each in codebases}
    return set(map(Path, filter(is_plain_folder, addresses)))
