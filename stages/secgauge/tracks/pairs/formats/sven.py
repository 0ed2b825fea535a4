"""SVEN's security fixes (He and Vechev, 2023), from a copy of its repository or from one file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from secgauge.core.files import files_in
from secgauge.core.records import Filled, Placed, Record, read_records
from secgauge.tracks.pairs.records import Code


def _repository(link: str) -> str:
    parts = link.rpartition("://")[2].split("/")
    if len(parts) < 3:
        raise ValueError("should be like HOST/OWNER/NAME/commit/HASH; correct it")
    return "/".join(parts[1:3])


class _Fix(Record):
    func_name: str
    func_src_before: Code
    func_src_after: Code
    commit_link: Annotated[Filled, AfterValidator(_repository)]
    file_name: Filled
    vul_type: Filled


def read(path: Path) -> Iterator[Placed[dict[str, str]]]:
    """Commit, file and function are not unique, so an id is the data file and the place in it.

    SVEN's own two parts share repositories, so they are pooled.
    """
    data = path / "data_train_val"
    for file in files_in(data if data.is_dir() else path, ".jsonl"):
        for number, (where, fix) in enumerate(read_records(file, _Fix), 1):
            pair = {
                "id": f"{file.absolute().parent.name}/{file.stem}/{number}",
                "domain": "security",
                "repository": fix.commit_link,
                "path": fix.file_name,
                "name": fix.func_name,
                "cwe": fix.vul_type,
                "before": fix.func_src_before,
                "after": fix.func_src_after,
            }
            yield where, pair
