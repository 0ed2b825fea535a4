"""Reading users' text, and replacing outputs without leaving half of one."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path

from secgauge.core.errors import BadInput

MAX_FILE_BYTES = 1 << 30


def check_size(name: object, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise BadInput(f"{name}: {size:,} bytes is over the limit of {limit:,}; split it")


def check_format(found: int, known: int, name: object) -> None:
    if found > known:
        raise BadInput(f"{name} has format version {found}, newer than {known}; upgrade secgauge")


def decode(content: bytes, name: object) -> str:
    """UTF-8 text with plain line ends and no byte-order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise BadInput(f"{path} {problem}; check the path")
    check_size(path, path.stat().st_size)
    return path.read_bytes()


def files_in(path: Path, *suffixes: str) -> list[Path]:
    """`path` itself if it is no folder, else the visible files below it with these suffixes."""
    if not path.is_dir():
        return [path]
    return sorted(
        found
        for found in path.rglob("*")
        if found.suffix.lower() in suffixes
        and found.is_file()
        and not any(part.startswith(".") for part in found.relative_to(path).parts)
    )


def json_bytes(value: object) -> bytes:
    """Strict JSON, a key a line, so that a diff shows one change a line."""
    return json.dumps(value, indent=2, allow_nan=False).encode() + b"\n"


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write every file beside its place first, so that a full disk replaces none of them."""
    folder.mkdir(parents=True, exist_ok=True)
    drafts: dict[Path, Path] = {}
    try:
        for name, content in files.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".{target.name}.{os.getpid()}.draft")
            drafts[target].write_bytes(content)
        for target, draft in drafts.items():
            draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def replace_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make `folder` hold exactly `files`."""
    write_files(folder, files)
    keep = {folder / name for name in files}
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not path.is_symlink():
            if not any(path.iterdir()):
                path.rmdir()
        elif path not in keep:
            path.unlink()
