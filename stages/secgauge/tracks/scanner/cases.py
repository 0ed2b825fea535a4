"""A fixture as a case, and a finding on one."""

import pyarrow as pa

from secgauge.core.tables import Schema
from secgauge.systems.task import ANSWER_COLUMNS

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
