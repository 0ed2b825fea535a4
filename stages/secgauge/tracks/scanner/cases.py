"""A file or a project as a case, and a finding on one."""

from enum import StrEnum

import polars as pl
import pyarrow as pa

from secgauge.core.tables import Schema
from secgauge.systems.task import ANSWER_COLUMNS
from secgauge.tracks.scanner.settings import CODE

_WORDS = pa.list_(pa.string())
_LABELS = pa.list_(
    pa.struct(
        [
            ("kind", pa.string()),
            ("line", pa.int64()),
            ("package", pa.string()),
            ("ids", _WORDS),
            ("other_kinds", _WORDS),
            ("file", pa.string()),
            ("end_line", pa.int64()),
            ("file_lines", pa.int64()),
            ("flaw", pa.string()),
        ]
    )
)
_PROJECT = pa.struct(
    [
        ("name", pa.string()),
        ("files", pa.list_(pa.struct([("path", pa.string()), ("text", pa.string())]))),
        ("folder_digest", pa.string()),
        ("commit", pa.string()),
        ("withhold", _WORDS),
    ]
)

OPTIONAL_FIELDS = (
    *("other_kinds", "file", "end_line", "file_lines", "flaw"),
    *("project", "safe", "ignored", "incomplete", "own_scope", "matching"),
)
"""The fields of a case that are null unless its dataset uses them."""

CASES = Schema(
    "scanner/cases",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("family", pa.string()),
        ("filename", pa.string()),
        ("text", pa.string()),
        ("project", _PROJECT),
        ("address", pa.string()),
        ("expected", _LABELS),
        ("scope", _WORDS),
        ("safe", _LABELS),
        ("ignored", _LABELS),
        ("incomplete", pa.bool_()),
        ("own_scope", pa.bool_()),
        ("matching", pa.string()),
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
        ("file", pa.string()),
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
        ("unread", _WORDS),
        *ANSWER_COLUMNS,
    ],
)

VULNERABLE = "vulnerable"
"""The kind of a truth or a finding that names a package and no other kind."""

ANY_KIND = "any"
"""The kind of a label that every finding at its place matches, as a safe place with no kind."""


IN_CODE = (pl.col("family") == CODE) | pl.col("project").is_not_null()
"""Whether a case is of the family `code`, or is a project of another."""


class Matching(StrEnum):
    """A public suite's own rule for matching findings to labels. suite_rules.py has them."""

    OWASP = "owasp"
    REALVULN = "realvuln"
    SEMGREP_TESTS = "semgrep-tests"
