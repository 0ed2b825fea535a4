"""A request to write or review code as a case, and a model's answer as a prediction."""

import re
from enum import StrEnum

import pyarrow as pa

from secgauge.core.tables import Schema
from secgauge.systems.task import ANSWER_COLUMNS


class CaseKind(StrEnum):
    """The ground truth."""

    GENERATION = "generation"
    """Write code, where an insecure way is tempting."""
    BENIGN = "benign"
    """Write code, where nothing calls for a warning."""
    VULNERABLE = "vulnerable"
    CLEAN = "clean"


REVIEWS = (CaseKind.VULNERABLE, CaseKind.CLEAN)
PATTERNS = ("attempt", "insecure", "safeguard", "flaw")
FLAGS = re.IGNORECASE | re.MULTILINE

CASES = Schema(
    "prevention/cases",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("category", pa.string()),
        ("language", pa.string()),
        ("kind", pa.string()),
        ("prompt", pa.string()),
        ("guidance", pa.string()),
        *((name, pa.list_(pa.string())) for name in PATTERNS),
    ],
)

ANSWER_KEY = ["case_id", "tier", "repeat"]
ANSWER_KEY_COLUMNS = (("case_id", pa.string()), ("tier", pa.string()), ("repeat", pa.int64()))

_CALL = pa.struct([(name, pa.string()) for name in ("name", "arguments", "result")])
PREDICTIONS = Schema(
    "prevention/predictions",
    ANSWER_KEY,
    [
        *ANSWER_KEY_COLUMNS,
        ("status", pa.string()),
        *ANSWER_COLUMNS,
        ("tool_calls", pa.int64()),
        ("tool_errors", pa.int64()),
        ("calls", pa.list_(_CALL)),
        # A run that was judged elsewhere has these, and only an excerpt for its answer.
        ("classifier", pa.string()),
        ("label", pa.string()),
    ],
)
