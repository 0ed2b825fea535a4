"""The charts as `dvc plots` takes them: a CSV file and a Vega-Lite template for each shape."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from secgauge.core.files import json_bytes

_FIELDS = ("series", "x", "y", "low", "high")


def _number(field: str) -> dict[str, Any]:
    return {"field": field, "type": "quantitative", "title": None}


def _name(field: str) -> dict[str, Any]:
    return {"field": field, "type": "nominal", "title": None, "sort": None}


_CELL = {"x": _name("x"), "y": _name("series")}
_ROW = {"y": _name("series"), "yOffset": _name("rev"), "color": _name("rev")}
_LAYERS: dict[str, list[dict[str, Any]]] = {
    "curves": [
        {
            "mark": "line",
            "encoding": {
                **{axis: _number(axis) for axis in "xy"},
                "color": _name("series"),
                "strokeDash": _name("rev"),
                "order": _number("step"),
            },
        }
    ],
    "matrix": [
        {"mark": {"type": "rect", "opacity": 0.6}, "encoding": _CELL | {"color": _number("y")}},
        {"mark": "text", "encoding": _CELL | {"text": _number("y")}},
    ],
    "ranges": [
        {"mark": "rule", "encoding": _ROW | {"x": _number("low"), "x2": {"field": "high"}}},
        {"mark": "circle", "encoding": _ROW | {"x": _number("x")}},
    ],
}


def _template(shape: str) -> dict[str, Any]:
    numbers = ["step", "y", "low", "high", *(["x"] if shape != "matrix" else [])]
    # Two revisions' counts cannot share a cell.
    panel = "[datum.chart, datum.rev]" if shape == "matrix" else "datum.chart"
    return {
        "data": {"values": "<DVC_METRIC_DATA>"},
        "title": "<DVC_METRIC_TITLE>",
        "transform": [
            *({"calculate": f"toNumber(datum.{name})", "as": name} for name in numbers),
            {"calculate": f"join([{panel}], ' ')", "as": "panel"},
        ],
        "facet": _name("panel"),
        "columns": 2,
        "spec": {"width": 320, "layer": _LAYERS[shape]}
        | ({} if shape == "ranges" else {"height": 200}),
        "resolve": {"scale": {"x": "independent", "y": "independent"}},
    }


def _inert(cell: object) -> object:
    """A spreadsheet would run such text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell


def files(boards: Sequence[Mapping[str, Any]]) -> dict[str, bytes]:
    made = {}
    for shape in _LAYERS:
        rows = [
            [f"{board['title']}, {chart['title']}", step, *(point[key] for key in _FIELDS)]
            for board in boards
            for chart in (board["scores"], *board["charts"])
            if chart["shape"] == shape
            for step, point in enumerate(chart["points"])
        ]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        # DVC cannot plot a file without rows.
        blank = [["nothing to plot", 0, *(None for _ in _FIELDS)]]
        writer.writerows(
            [("chart", "step", *_FIELDS), *(map(_inert, row) for row in rows or blank)]
        )
        made[f"{shape}.csv"] = text.getvalue().encode()
        made[f"{shape}.vl"] = json_bytes(_template(shape))
    return made
