"""Every response that was paid for, kept outside DVC's outputs, which DVC may delete.

A journal file and an export have one format: a header line with the system's identity, then a
line for each response.
"""

import json
import os
import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput
from secgauge.core.files import check_format, read_text
from secgauge.providers.messages import Json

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


def read_export(path: Path) -> Export:
    return Export.parse(read_text(path).encode(), path)


def encode(key: str, latency_ms: int | None, response: Json) -> bytes:
    entry = {"key": key, "latency_ms": latency_ms, "response": response}
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def _header(identity: Json) -> bytes:
    return (
        json.dumps({"format": FORMAT_VERSION, "system": identity}, sort_keys=True).encode() + b"\n"
    )


class Journal:
    """One system's responses. Each writer appends to a file of its own, so none needs a lock."""

    def __init__(self, root: Path, identity: Json) -> None:
        self._root, self._identity = root, identity
        self._folder = root / digest(identity)
        self._file: FileIO | None = None

    def load(self, keys: Container[str] | None = None) -> dict[str, bytes]:
        """The lines by key, the latest winning."""
        lines = {}
        for path in sorted(self._folder.glob("*.jsonl")):
            with path.open("rb") as file:
                for line in file:
                    key = line[_KEY].decode(errors="replace")
                    # A line is written in one piece, so only one that lacks its end is torn.
                    whole = line.startswith(b'{"key":"') and line.endswith(b"}\n")
                    if whole and (keys is None or key in keys):
                        lines[key] = line
                    elif header := re.match(rb'{"format": (\d+),', line):
                        check_format(int(header[1]), FORMAT_VERSION, path)
        return lines

    def append(self, line: bytes) -> None:
        if self._file is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            # Prompts' answers may be private, and `secgauge run` works in any repository.
            (self._root / ".gitignore").write_text("*\n")
            self._file = FileIO(self._folder / f"{time.time_ns()}-{os.getpid()}.jsonl", "xb")
            line = _header(self._identity) + line
        while line:
            line = line[self._file.write(line) :]

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None


def adopt(root: Path, export: Export) -> None:
    """Make the journal agree with an export, so that a team's metrics rest on the same answers."""
    journal = Journal(root, export.identity)
    held = journal.load(export.lines)
    try:
        for key, line in export.lines.items():
            if held.get(key) != line:
                journal.append(line)
    finally:
        journal.close()
