"""A contest's truth as a case. The contest is its cluster."""

from typing import Annotated, Literal, get_args

import pyarrow as pa
from pydantic import BeforeValidator

from secgauge.core.tables import Schema
from secgauge.core.validation import Folded

_SYNONYMS = {"moderate": "medium", "qa": "low"} | dict.fromkeys(
    ("info", "information", "gas", "optimization"), "informational"
)


def _standard(word: object) -> object:
    return _SYNONYMS.get(word, word) if isinstance(word, str) else word


Severity = Annotated[
    Literal["critical", "high", "medium", "low", "informational"],
    BeforeValidator(_standard),
    Folded,
]

SEVERITIES = get_args(get_args(Severity)[0])

CASES = Schema(
    "contest/cases",
    ["contest", "truth_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("contest", pa.string()),
        ("platform", pa.string()),
        ("codebases", pa.list_(pa.struct([("repository", pa.string()), ("commit", pa.string())]))),
        ("truth_id", pa.string()),
        ("severity", pa.string()),
        ("title", pa.string()),
        ("description", pa.string()),
    ],
)
