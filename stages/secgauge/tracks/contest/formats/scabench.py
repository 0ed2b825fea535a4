"""ScaBench's curated contests, which are our own records under other keys."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, Placed, read_records
from secgauge.tracks.contest.importers import Codebase, ContestRecord, Truth


class _ScaCodebase(Codebase):
    repository: Filled = Field(alias="repo_url")


class _ScaTruth(Truth):
    id: Filled = Field(alias="finding_id")


class _ScaContest(ContestRecord):
    id: Filled = Field(alias="project_id")
    truths: Sequence[_ScaTruth] = Field(alias="vulnerabilities", min_length=1)
    codebases: Sequence[_ScaCodebase] = ()


def read(path: Path) -> Iterator[Placed[dict[str, Any]]]:
    """`path` is the curated file, or a folder that holds one."""
    for where, contest in read_records(_scabench_file(path), _ScaContest):
        yield where, contest.model_dump()


def _scabench_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = sorted(path.rglob("curated-*.json"))
    if len(found) != 1:
        raise BadInput(f"{path} holds {len(found)} curated-*.json files; name the one to read")
    return found[0]
