"""OSV records in JSON or YAML, from a file, a folder or a zip such as osv.dev's all.zip."""

import logging
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import check_file, decode, files_in, read_text
from secgauge.core.json_text import json_values
from secgauge.core.limits import MAX_ARCHIVE_BYTES, MAX_RECORD_BYTES, check_size

_YAML = (".yaml", ".yml")
_SUFFIXES = (".json", ".jsonl", ".ndjson", *_YAML)
_OSV_KEYS = {"affected", "aliases", "details", "modified", "schema_version", "summary"}
_MOST_NAMES = 30

log = logging.getLogger(__name__)


def json_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each OSV record as JSON values, after its place. Files that hold none are named."""
    if not path.is_dir() and path.suffix.lower() != ".zip":
        yield from _values(read_text(path), str(path))
        return
    unread: list[PurePath] = []
    read: list[PurePath] = []
    for name, text in _texts(path, unread):
        values = _values(text, str(path / name))
        if any(_is_osv(value) for _, value in values):
            read.append(name)
            yield from values
        else:
            unread.append(name)
    if unread and not read:
        raise BadInput(
            f"{path}: no OSV record in JSON or YAML among {_listing(unread, read)}; "
            f"{_remedy(unread)}"
        )
    if unread:
        log.warning(
            "%s: left unread, as test data or no OSV records: %s", path, _listing(unread, read)
        )


def _texts(path: Path, unread: list[PurePath]) -> Iterator[tuple[PurePath, str]]:
    """The JSON and YAML files in `path`, by their names below it. The rest go into `unread`."""

    def wanted(*parts: PurePath | str) -> bool:
        name = PurePath(*parts)
        # Go's database keeps copies of other publishers' records under `testdata`.
        if name.suffix.lower() in _SUFFIXES and "testdata" not in name.parts:
            return True
        unread.append(name)
        return False

    for file in files_in(path):
        name = file.relative_to(path)
        if file.suffix.lower() == ".zip":
            choose = partial(wanted, name)
            for member, content in _unzip(file, choose, MAX_RECORD_BYTES, MAX_ARCHIVE_BYTES):
                yield name / member, decode(content, f"{file}/{member}")
        elif wanted(name):
            yield name, read_text(file)


def _values(text: str, name: str) -> list[tuple[str, Any]]:
    if not text.strip():
        raise BadInput(f"{name}: the file is empty; restore or remove it")
    if not name.lower().endswith(_YAML):
        return list(json_values(text, name))
    from secgauge.core.yaml_text import yaml_values

    return list(yaml_values(text, name))


def _is_osv(value: Any) -> bool:
    keys = {str(key).lower() for key in value} if isinstance(value, dict) else set()
    # `modules` marks a report in Go's own form, which has an id and a summary too.
    return bool(keys & _OSV_KEYS) and "modules" not in keys


def _listing(unread: Collection[PurePath], read: Collection[PurePath]) -> str:
    """The unread files' names. Where they are many, a folder that is wholly unread stands in."""
    names = [file.as_posix() for file in unread]
    if len(names) > _MOST_NAMES:
        in_use = {PurePath(), *(folder for file in read for folder in file.parents)}
        counts = Counter(
            next((f"{up.as_posix()}/" for up in reversed(file.parents) if up not in in_use), name)
            for file, name in zip(unread, names, strict=True)
        )
        names = [f"{name} ({n})" if name.endswith("/") else name for name, n in counts.items()]
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _remedy(files: Sequence[PurePath]) -> str:
    if any(file.match("RUSTSEC-*.md") for file in files):
        return "these are RustSec's Markdown files, so check out its branch `osv`"
    if any(file.match("GO-*.yaml") for file in files):
        return "these are Go's own reports, so give its folder data/osv"
    return "check the path and the `format`"


def members(
    path: Path, suffixes: tuple[str, ...], each: int, total: int
) -> Iterator[tuple[str, bytes]]:
    """An archive's files with these suffixes, each after its full name."""
    for name, content in _unzip(path, lambda name: name.lower().endswith(suffixes), each, total):
        yield f"{path}/{name}", content


def _unzip(
    path: Path, wanted: Callable[[str], bool], each: int, total: int
) -> Iterator[tuple[str, bytes]]:
    """Read in memory and never unpacked, within these limits on their size in bytes."""
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            chosen = [
                member
                for member in archive.infolist()
                if not member.is_dir()
                and not member.filename.rpartition("/")[2].startswith(".")
                and wanted(member.filename)
            ]
            check_size(path, sum(member.file_size for member in chosen), total)
            for member in chosen:
                check_size(f"{path}/{member.filename}", member.file_size, each)
                with archive.open(member) as file:
                    # An archive may understate a size.
                    yield member.filename, file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadInput(
            f"{path}: not a readable zip archive ({error}); fetch or save it again, "
            "without a password"
        ) from None
