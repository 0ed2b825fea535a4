"""A dataset's cases, packed for the HTML report's browser.

The list is small and is read at once. Whole cases come in chunks, which the page unpacks only
when one is opened or searched, so that its size does not slow it.
"""

import base64
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from secgauge.tracks.track import Display

_CHUNK = 250
MAX_CASES = 100_000
"""Of a larger dataset, the browser has those with the greatest loss."""


@dataclass(frozen=True)
class Answers:
    predictions: pl.DataFrame
    grades: pl.DataFrame


def _packed(text: str) -> str:
    # pyarrow's zlib is pinned, unlike the machine's, and gzip's header names the system.
    deflated = pa.Codec("gzip", compression_level=3).compress(text.encode(), asbytes=True)[10:-8]
    return base64.b64encode(deflated).decode()


def _records(frame: pl.DataFrame, secret: Collection[str], section: str) -> pl.DataFrame:
    row = pl.struct(pl.exclude("key", *secret)).struct.json_encode()
    return frame.select("key", record=pl.lit(f"[{json.dumps(section)},") + row + "]")


def browser(
    cases: pl.DataFrame, systems: Mapping[str, Answers], display: Display[Any]
) -> dict[str, Any]:
    """A grade that is of no case stands under its cluster."""
    shown, secret = display.shown, display.secret
    key = pl.coalesce("case_id", "cluster").alias("key")
    grades = {name: each.grades.with_columns(key) for name, each in systems.items()}
    listed = pl.concat(
        each.select(
            "key", "loss", right=display.right, system=pl.lit(name), cells=pl.struct(*shown)
        )
        for name, each in grades.items()
    )
    worst = listed.group_by("key").agg(pl.col("loss").sum().round(6))
    keys = worst.sort("loss", "key", descending=[True, False]).head(MAX_CASES)
    keys = keys.select("key").sort("key").with_row_index("place")
    parts = [_records(cases.with_columns(key), secret, "case")]
    for name, each in systems.items():
        # What answers a whole cluster is too large to repeat under each of its cases.
        if "case_id" in each.predictions:
            answers = each.predictions.with_columns(key="case_id")
            parts.append(_records(answers, secret, f"{name}: prediction"))
        parts.append(_records(grades[name], secret, f"{name}: grade"))
    lines = (
        pl.concat(parts)
        .join(keys, "key", maintain_order="left")
        .group_by("place")
        .agg(line="[" + pl.col("record").str.join(",") + "]")
        .sort("place")["line"]
    )
    rows = listed.join(keys, "key", maintain_order="left").drop("key")
    return {
        "columns": list(shown),
        "withheld": list(secret),
        "left_out": len(worst) - len(keys),
        "per_chunk": _CHUNK,
        "rows": _packed(rows.write_json()),
        "chunks": [
            _packed("\n".join(lines[start : start + _CHUNK]))
            for start in range(0, len(lines), _CHUNK)
        ],
    }
