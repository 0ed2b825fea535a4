"""A fixture as a case."""

import pyarrow as pa

from secgauge.core.tables import Schema

CASES = Schema(
    "scanner/cases",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("family", pa.string()),
        ("filename", pa.string()),
        ("text", pa.string()),
        ("expected", pa.list_(pa.struct([("kind", pa.string()), ("line", pa.int64())]))),
    ],
)
