"""Holding the workspace's metrics to the floors in params.yaml."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import read_text
from secgauge.core.tables import read_table
from secgauge.pipeline.layout import METRICS, Outs
from secgauge.pipeline.params import PARAMS
from secgauge.tracks.settings import Gate, TrackSettings


def missed_gates(params: Mapping[str, TrackSettings]) -> Iterator[str]:
    """A sentence for each."""
    for track, settings in params.items():
        for number, gate in enumerate(settings.gates):
            where = f"{PARAMS}: {track}.gates.{number}"
            scored = [
                dataset
                for dataset in ([gate.dataset] if gate.dataset else sorted(settings.datasets))
                if (METRICS / track / dataset / f"{gate.system}.json").exists()
            ]
            if not scored:
                raise BadInput(f"{where}: {gate.system} is not scored there; correct its `dataset`")
            for dataset in scored:
                values = _values(track, dataset, gate.system, settings.datasets[dataset].private)
                if gate.metric not in values:
                    raise BadInput(
                        f"{where}: no metric {gate.metric!r}; {suggest(gate.metric, values)}"
                    )
                if problem := _problem(gate, values):
                    yield f"{track}/{dataset}/{gate.system} {problem}."


def _values(track: str, dataset: str, system: str, private: bool) -> dict[str, Any]:
    folder = Outs.of("score", track).folder(private) / dataset / system
    overall = read_table(folder / "breakdown.parquet").frame.filter(slice="all")
    headline = json.loads(read_text(METRICS / track / dataset / f"{system}.json"))
    return dict(overall.select("metric", "value").iter_rows()) | dict(headline)


def _problem(gate: Gate, values: Mapping[str, Any]) -> str | None:
    value = values[gate.metric]
    for mark in ("incomplete", "partial"):
        if mark in (values["marks"] or ""):
            return f"is {mark}, so its {gate.metric} cannot be held to a gate"
    if not isinstance(value, int | float):
        return f"has no {gate.metric} to hold to its gate"
    if gate.at_least is not None and value < gate.at_least:
        return f"has {gate.metric} {value:g}, under its floor of {gate.at_least:g}"
    if gate.at_most is not None and value > gate.at_most:
        return f"has {gate.metric} {value:g}, over its limit of {gate.at_most:g}"
    return None
