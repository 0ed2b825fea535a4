"""A contest's truth as a case. The contest is its cluster."""

import pyarrow as pa

from secgauge.core.tables import Schema

_FINDING_TEXTS = ("id", "title", "description", "severity", "file", "location", "auditor")
_LINES = [("line", pa.int64()), ("end_line", pa.int64())]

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
        ("file", pa.string()),
        *_LINES,
    ],
)

PREDICTIONS = Schema(
    "contest/predictions",
    ["contest"],
    [
        ("contest", pa.string()),
        ("status", pa.string()),
        (
            "findings",
            pa.list_(pa.struct([*((name, pa.string()) for name in _FINDING_TEXTS), *_LINES])),
        ),
        # These three are null where the code was not checked out.
        *((name, pa.list_(pa.string())) for name in ("commits", "withheld", "outside_code")),
        ("cost_usd", pa.float64()),
        # The files on which a model gave no usable answer. Null for other systems.
        ("unusable_files", pa.list_(pa.string())),
    ],
)
