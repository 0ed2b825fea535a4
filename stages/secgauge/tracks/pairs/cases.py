"""A pair as a case, one side of it as a system sees it, and a prediction for that side."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from secgauge.core.digest import digest
from secgauge.core.tables import Row, Schema
from secgauge.systems.task import ANSWER_COLUMNS
from secgauge.tracks.pairs.questions import applicable

SIDES = ("before", "after")

_TEXTS = pa.list_(pa.string())
_METHODS = pa.list_(pa.struct([("name", pa.string()), ("source", pa.string())]))
CONTEXT = {"imports": _TEXTS, "callers": _METHODS, "callees": _METHODS, "edges": _TEXTS}
_SHARED = ("domain", "language", "path", "name", "rule")
_SEEN = [
    *((name, pa.string()) for name in _SHARED),
    *((side, pa.string()) for side in SIDES),
    *((f"{side}_{name}", kind) for side in SIDES for name, kind in CONTEXT.items()),
]
INPUTS = ["case_id", *(name for name, _ in _SEEN)]

CASES = Schema(
    "pairs/cases",
    ["case_id"],
    [
        ("case_id", pa.string()),
        ("cluster", pa.string()),
        ("repository", pa.string()),
        *_SEEN,
        *((f"{side}_label", pa.bool_()) for side in SIDES),
        ("cwe", _TEXTS),
        ("same_sides", pa.bool_()),
    ],
)

PREDICTIONS = Schema(
    "pairs/predictions",
    ["case_id", "repeat", "side"],
    [
        ("case_id", pa.string()),
        ("repeat", pa.int64()),
        ("side", pa.string()),
        ("status", pa.string()),
        ("answers", pa.list_(pa.struct([("question", pa.string()), ("yes", pa.float64())]))),
        ("basis", pa.string()),
        *ANSWER_COLUMNS,
    ],
)


@dataclass(frozen=True)
class Side:
    place: Row
    """Its `case_id` and `side`, which no system is told."""
    domain: str
    state: Row
    questions: dict[str, str]


def sides(inputs: pl.DataFrame) -> list[Side]:
    """In the order of their content's digest, which tells neither the side nor its pair."""
    found = [
        Side(
            {"case_id": pair["case_id"], "side": side},
            pair["domain"],
            {key: pair[key] for key in ("language", "path", "name")}
            | {"source": pair[side]}
            | {key: pair[f"{side}_{key}"] for key in CONTEXT},
            applicable(pair["domain"], pair["language"], pair["rule"]),
        )
        for pair in inputs.iter_rows(named=True)
        for side in SIDES
    ]
    return sorted(found, key=lambda each: digest([each.state, each.questions]))


def answers(probabilities: Mapping[str, float]) -> list[Row]:
    return [{"question": name, "yes": yes} for name, yes in sorted(probabilities.items())]
