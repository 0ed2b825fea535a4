"""JSON records from a file, a folder or a zip archive, such as osv.dev's all.zip."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import check_file, decode, files_in, read_text
from secgauge.core.json_text import json_values
from secgauge.core.limits import MAX_ARCHIVE_BYTES, MAX_RECORD_BYTES, check_size


def json_records(path: Path) -> Iterator[tuple[str, Any]]:
    for file in files_in(path, ".json", ".jsonl", ".zip"):
        for name, text in _texts(file):
            if not text.strip():
                raise BadInput(f"{name}: the file is empty; restore or remove it")
            yield from json_values(text, name)


def _texts(file: Path) -> Iterator[tuple[str, str]]:
    if file.suffix.lower() != ".zip":
        yield str(file), read_text(file)
        return
    for name, content in members(file, (".json",), MAX_RECORD_BYTES, MAX_ARCHIVE_BYTES):
        yield name, decode(content, name)


def members(
    path: Path, suffixes: tuple[str, ...], each: int, total: int
) -> Iterator[tuple[str, bytes]]:
    """Read in memory and never unpacked, within these limits on their size in bytes."""
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            chosen = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(suffixes)
                and not member.filename.rpartition("/")[2].startswith(".")
            ]
            check_size(path, sum(member.file_size for member in chosen), total)
            for member in chosen:
                name = f"{path}/{member.filename}"
                check_size(name, member.file_size, each)
                with archive.open(member) as file:
                    # An archive may understate a size.
                    yield name, file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadInput(
            f"{path}: not a readable zip archive ({error}); fetch or save it again, "
            "without a password"
        ) from None
