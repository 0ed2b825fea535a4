"""JSON records from a file, a folder or a zip archive, such as osv.dev's all.zip."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import check_size, decode, files_in, read_text
from secgauge.core.records import Placed, json_values

MAX_RECORD_BYTES = 64 << 20
MAX_ARCHIVE_BYTES = 16 << 30


def json_records(path: Path) -> Iterator[Placed[Any]]:
    for file in files_in(path, ".json", ".jsonl", ".zip"):
        archived = file.suffix.lower() == ".zip" and file.is_file()
        for name, text in _members(file) if archived else [(str(file), read_text(file))]:
            if not text.strip():
                raise BadInput(f"{name}: the file is empty; restore or remove it")
            yield from json_values(text, name)


def _members(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".json")
                and not member.filename.rpartition("/")[2].startswith(".")
            ]
            check_size(path, sum(member.file_size for member in members), MAX_ARCHIVE_BYTES)
            for member in members:
                name = f"{path}/{member.filename}"
                check_size(name, member.file_size, MAX_RECORD_BYTES)
                yield name, decode(archive.read(member), name)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadInput(f"{path}: not a readable zip archive ({error}); fetch it again") from None
