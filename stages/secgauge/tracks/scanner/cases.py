"""A fixture as a case, and a finding on one."""

from dataclasses import dataclass
from pathlib import PurePosixPath

import pyarrow as pa

from secgauge.core.digest import digest
from secgauge.core.tables import Schema
from secgauge.tracks.outputs import ANSWER_COLUMNS
from secgauge.tracks.scanner.settings import Family

_WORDS = pa.list_(pa.string())
_TRUTH = [("kind", pa.string()), ("line", pa.int64()), ("package", pa.string()), ("ids", _WORDS)]

CASES = Schema(
    "scanner/cases",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("family", pa.string()),
        ("filename", pa.string()),
        ("text", pa.string()),
        ("expected", pa.list_(pa.struct(_TRUTH))),
        ("scope", _WORDS),
    ],
)

_FINDING = pa.struct(
    [
        ("tool", pa.string()),
        ("rule", pa.string()),
        ("line", pa.int64()),
        ("end_line", pa.int64()),
        ("package", pa.string()),
        ("ids", _WORDS),
    ]
)

PREDICTIONS = Schema(
    "scanner/predictions",
    ["case_id", "repeat"],
    [
        ("case_id", pa.string()),
        ("repeat", pa.int64()),
        ("status", pa.string()),
        ("findings", pa.list_(_FINDING)),
        *ANSWER_COLUMNS,
    ],
)

VULNERABLE = "vulnerable"
"""The kind of a truth or a finding that names a package and no other kind."""


@dataclass(frozen=True)
class Finding:
    """What a rule matched is never kept, since it may be a secret."""

    tool: str
    rule: str
    line: int | None = None
    end_line: int | None = None
    package: str | None = None
    ids: tuple[str, ...] = ()
    """The rule's other names: an advisory's aliases, or CWEs."""


@dataclass(frozen=True)
class Fixture:
    """All that a scanner sees of a case."""

    family: str
    path: str
    text: str

    @classmethod
    def of(cls, name: str, family: Family, filename: str | None, text: str) -> "Fixture":
        return cls(name, str(PurePosixPath(family.folder, filename or family.filename)), text)

    @property
    def key(self) -> str:
        return digest([self.family, self.path, self.text])
