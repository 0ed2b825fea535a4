"""Every response that was paid for, kept outside DVC's outputs, which DVC may delete.

A journal file and an export have one format: a header line with the system's identity, then a
line for each response.
"""

import json
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import TypeVar

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, SecgaugeError
from secgauge.core.files import check_format, files_in, read_text, write_files
from secgauge.providers.messages import Json
from secgauge.runner.claims import Claims

T = TypeVar("T")

FORMAT_VERSION = 1
EXPORT_SUFFIX = "responses.jsonl"
_KEY = slice(len('{"key":"'), len('{"key":"') + 32)


@dataclass(frozen=True)
class Export:
    identity: Json
    lines: Mapping[str, bytes]
    """Each response's line, unparsed, by its key."""

    def __bytes__(self) -> bytes:
        lines = (self.lines[key] for key in sorted(self.lines))
        return _header(self.identity) + b"".join(lines)

    @classmethod
    def parse(cls, content: bytes, name: object) -> "Export":
        """Unlike the journal, which a kill may tear, an export must be whole."""
        lines: dict[str, bytes] = {}
        number = 1
        try:
            first, *rest = content.splitlines()
            header = json.loads(first)
            check_format(header["format"], FORMAT_VERSION, name)
            identity = header["system"]
            if not isinstance(identity["kind"], str):
                raise TypeError
            for number, line in enumerate(rest, 2):  # noqa: B007
                if line.strip():
                    entry = json.loads(line)
                    lines[entry["key"]] = encode(**entry)
        except (ValueError, KeyError, TypeError):
            raise BadInput(
                f"{name}, line {number}: not a line of a {EXPORT_SUFFIX} file; record it again"
            ) from None
        return cls(identity, lines)


def receipt_key(key: str) -> str:
    return digest(["receipt", key])


def receipts(export: Export) -> Export:
    """An export that tells which of these responses were bought, and holds nothing of them."""
    keys = map(receipt_key, export.lines)
    return Export(export.identity, {key: encode(key, None, {}) for key in keys})


def read_export(path: Path) -> Export:
    """One system's export, or a folder of them, such as a scanner's of each family."""
    parts = [Export.parse(read_text(file).encode(), file) for file in files_in(path, ".jsonl")]
    if len({digest(part.identity | {"families": None}) for part in parts}) != 1:
        problem = "mixes the answers of several systems or versions" if parts else "is empty"
        raise BadInput(f"{path} {problem}; record it all again")
    families = [family for part in parts for family in part.identity.get("families", ())]
    identity = parts[0].identity | ({"families": families} if families else {})
    return Export(identity, {key: line for part in parts for key, line in part.lines.items()})


def exported_kind(path: Path) -> str | None:
    """The kind that made an export, from its first line. `read_export` reports a damaged one."""
    try:
        with next(iter(files_in(path, ".jsonl"))).open("rb") as file:
            return str(json.loads(file.readline())["system"]["kind"])
    except (BadInput, StopIteration, ValueError, LookupError, TypeError):
        return None


def encode(key: str, latency_ms: int | None, response: Json) -> bytes:
    entry = {"key": key, "latency_ms": latency_ms, "response": response}
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def _header(identity: Json) -> bytes:
    return (
        json.dumps({"format": FORMAT_VERSION, "system": identity}, sort_keys=True).encode() + b"\n"
    )


def _responses(lines: Iterable[bytes], name: object) -> Iterator[tuple[str, bytes]]:
    """Each whole response line, with its key."""
    for line in lines:
        # A line is written in one piece, so only one that lacks its end is torn.
        if line.startswith(b'{"key":"') and line.endswith(b"}\n"):
            yield line[_KEY].decode(errors="replace"), line
        elif header := re.match(rb'{"format": (\d+),', line):
            check_format(int(header[1]), FORMAT_VERSION, name)


def create_root(root: Path) -> None:
    """Keep the journal out of git: answers may be private, and it may be in any repository."""
    if not (root / ".gitignore").exists():
        root.mkdir(parents=True, exist_ok=True)
        (root / ".gitignore").write_text("*\n")


class Journal:
    """One system's stored results, for any work that is paid for or slow.

    To get a result once, however many runs want it:

        if (result := journal.recall(key, read)) is None:
            async with journal.claim(key):
                if (result := journal.recall(key, read)) is None:
                    journal.append(encode(key, latency_ms, await work()))

    Start no work while `unsearched` is set. Each writer appends to a file of its own, and what
    was found elsewhere is kept apart, in `found/`.
    """

    def __init__(
        self, root: Path, identity: Json, find: Callable[["Journal"], None] | None = None
    ) -> None:
        """`find` looks for results elsewhere. It is called once, when the first one is missing."""
        self.identity, self.system = identity, digest(identity)
        self._root, self._find = root, find
        self.folder = root / self.system
        self._claims = Claims(self.folder / "claims")
        self._file: FileIO | None = None
        self._own: dict[str, list[bytes]] = {}
        self._found: dict[str, list[bytes]] = {}
        self._sources: set[str] = set()
        self._bytes_read: dict[Path, int] = {}
        self._has_folder = False
        self.unsearched: SecgaugeError | None = None
        """Why `find` could not look everywhere, so a missing result may be paid for already."""
        self._read_new_lines()

    def versions(self, key: str) -> list[bytes]:
        """Every line with this key, in order of preference: our newest first, then those found."""
        return [*reversed(self._own.get(key, ())), *self._found.get(key, ())]

    def has_only_receipt(self, key: str) -> bool:
        """Whether the result was bought, for private data, and is not here."""
        return not self.versions(key) and bool(self.versions(receipt_key(key)))

    def recall(self, key: str, read: Callable[[bytes], T | None]) -> T | None:
        """What `read` makes of the first version that it can use; it gives None for the others."""
        for line in self.versions(key):
            if (result := read(line)) is not None:
                return result
        if self._find is None:
            return None
        find, self._find = self._find, None
        try:
            find(self)
        except SecgaugeError as error:
            self.unsearched = error
        return self.recall(key, read)

    def has_results(self) -> bool:
        """Whether there is any, here or elsewhere."""
        if not (self._own or self._found):
            self.recall("", bytes)
        return bool(self._own or self._found)

    @asynccontextmanager
    async def claim(
        self, key: str, give_up: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[bool]:
        """Wait until no other task or run is working on the key, and read what they stored.

        Yields False, without the claim, if `give_up` ended the wait.
        """
        self._create_folder()
        async with self._claims.hold(key, give_up) as claimed:
            self.refresh()
            yield claimed

    def refresh(self) -> None:
        """Read what other runs have stored in the meantime."""
        if self._claims.has_news():
            self._read_new_lines()

    def append(self, line: bytes) -> None:
        content = line
        if self._file is None:
            self._create_folder()
            self._path = self.folder / f"{time.time_ns()}-{os.getpid()}.jsonl"
            self._file = FileIO(self._path, "xb")
            content = _header(self.identity) + line
        self._bytes_read[self._path] = self._bytes_read.get(self._path, 0) + len(content)
        while content:
            content = content[self._file.write(content) :]
        self._own.setdefault(line[_KEY].decode(), []).append(line)
        self._claims.announce()

    def has_taken(self, source: str) -> bool:
        return source in self._sources

    def take(self, source: str, content: bytes, name: object) -> None:
        """Keep the new lines of an export or another journal's file, whose hash is `source`."""
        newest_first = _responses(reversed(content.splitlines(keepends=True)), name)
        new = [line for key, line in newest_first if line not in self.versions(key)]
        self._create_folder()
        path = self.folder / "found" / f"{time.time_ns()}-{source}.jsonl"
        write_files(path.parent, {path.name: _header(self.identity) + b"".join(new)})
        self._read_file(path, self._found)
        self._sources.add(source)
        self._claims.announce()

    def close(self) -> None:
        self._claims.close()
        if self._file is not None:
            self._file.close()
            self._file = None

    def _create_folder(self) -> None:
        if not self._has_folder:
            create_root(self._root)
            self.folder.mkdir(exist_ok=True)
            self._has_folder = True

    def _read_new_lines(self) -> None:
        for path in sorted(self.folder.glob("*.jsonl")):
            self._read_file(path, self._own)
        for path in sorted(self.folder.glob("found/*.jsonl")):
            self._read_file(path, self._found)
            self._sources.add(path.stem.partition("-")[2])

    def _read_file(self, path: Path, versions: dict[str, list[bytes]]) -> None:
        start = self._bytes_read.get(path, 0)
        if path.stat().st_size <= start:
            return
        with path.open("rb") as file:
            file.seek(start)
            lines = file.readlines()
        if not lines[-1].endswith(b"\n"):
            # Its writer may still be at it.
            lines.pop()
        self._bytes_read[path] = start + sum(map(len, lines))
        for key, line in _responses(lines, path):
            versions.setdefault(key, []).append(line)


def adopt(root: Path, export: Export) -> None:
    """Make an export's answers the preferred ones, so that a team's metrics rest on the same."""
    with closing(Journal(root, export.identity)) as journal:
        for key, line in export.lines.items():
            if journal.versions(key)[:1] != [line]:
                journal.append(line)
