"""How large a user's input may be. docs/data.md states these, and each is far above real use."""

from collections.abc import Collection
from typing import Any

from secgauge.core.errors import BadInput

MAX_FILE_BYTES = 1 << 30
MAX_TEXT_CHARS = 10_000_000
MAX_RECORD_BYTES = 64 << 20
MAX_ARCHIVE_BYTES = 16 << 30
MAX_SHEET_CELLS = 50_000_000
MAX_DEPTH = 200
MAX_PROJECT_FILES = 100_000
MAX_PROJECT_BYTES = 1 << 30


def check_size(name: object, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise BadInput(f"{name}: {size:,} bytes is over the limit of {limit:,}; split it")


def check_project_size(name: object, sizes: Collection[int]) -> None:
    """`sizes` has the bytes of each of a project's files."""
    if len(sizes) > MAX_PROJECT_FILES or sum(sizes) > MAX_PROJECT_BYTES:
        raise BadInput(
            f"{name}: a project of {len(sizes):,} files and {sum(sizes):,} bytes is over the limit "
            f"of {MAX_PROJECT_FILES:,} files or {MAX_PROJECT_BYTES:,} bytes; make it several cases"
        )


def too_deep(name: object) -> BadInput:
    return BadInput(f"{name}: nested too deeply, over {MAX_DEPTH} levels; flatten or remove it")


def check_depth(name: object, value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            item
            for each in level
            for item in (each.values() if isinstance(each, dict) else each)
            if isinstance(item, (dict, list))
        ]
        if not level:
            return
    raise too_deep(name)
