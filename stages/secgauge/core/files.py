"""Reading users' text, and replacing outputs without leaving half of one."""

import io
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.limits import check_size

# With `cache.type = symlink`, every file that DVC tracks is a link to such a place.
_IN_DVC_CACHE = re.compile(r"/files/md5/[0-9a-f]{2}/[0-9a-f]{30}$")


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


def check_file(path: Path) -> None:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise BadInput(f"{path} {problem}; check the path")


def check_contained(folder: Path) -> None:
    """A dataset from elsewhere must not be able to show a model this machine's files."""
    for link in filter(Path.is_symlink, folder.rglob("*")):
        if leads_outside(link, folder):
            raise BadInput(f"{link} is a link out of {folder}; put a copy in its place")


def leads_outside(link: Path, folder: Path) -> bool:
    """Whether a link's target is neither in the folder nor in DVC's cache."""
    target = os.path.realpath(link)
    return not Path(target).is_relative_to(folder.resolve()) and not _IN_DVC_CACHE.search(target)


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    check_file(path)
    check_size(path, path.stat().st_size)
    return path.read_bytes()


def files_in(path: Path, *suffixes: str) -> list[Path]:
    """`path` itself if it is no folder, else its visible files: all, or those with `suffixes`."""
    if not path.is_dir():
        return [path]
    return sorted(
        found
        for found in path.rglob("*")
        if (not suffixes or found.suffix.lower() in suffixes)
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
            try:
                drafts[target].write_bytes(content)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(target)) from None
        # After a kill, old files must not stand beside new ones and pass for one result.
        for target in list(drafts)[1:]:
            target.unlink(missing_ok=True)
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
