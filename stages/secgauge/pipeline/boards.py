"""What is said of one dataset's systems together: their ranks, the baseline, and the charts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from secgauge.compare.aligning import Side
from secgauge.compare.guards import Criteria
from secgauge.compare.ranks import compare_systems, ranks
from secgauge.core.files import json_bytes
from secgauge.pipeline.layout import BOARD_FORMAT
from secgauge.pipeline.scoring import Score
from secgauge.report import comment
from secgauge.report.scoreboard import Scoreboard
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track


@dataclass(frozen=True)
class Boards:
    track: Track[Any]
    settings: TrackSettings
    dataset: str
    cases: pl.DataFrame
    predictions: Mapping[str, pl.DataFrame]
    scores: Mapping[str, Score]

    def _sides(self) -> dict[str, Side[TrackSettings]]:
        return {
            name: Side(it.values, self.cases, self.predictions[name], it.grades, self.settings)
            for name, it in self.scores.items()
        }

    def completed(self, board: Scoreboard) -> Scoreboard:
        sides, baseline, tables = self._sides(), self.settings.baseline, list(board.comparisons)
        if baseline and baseline in sides and len(sides) > 1:
            pairs = [(baseline, name) for name in sorted(sides.keys() - {baseline})]
            against = compare_systems(self.track, self.dataset, sides, pairs)
            tables.insert(0, (f"Against the baseline, {baseline}", comment.beside(against)))
        charts = [
            replace(chart, title=f"{name}: {chart.title}")
            for name, score in sorted(self.scores.items())
            for chart in self.track.display.charts(score.values, score.grades, self.settings)
        ]
        rank_of = ranks(self.track, self.dataset, sides)
        systems = [replace(entry, rank=rank_of.get(entry.name)) for entry in board.systems]
        primary, _ = Criteria.of(self.settings).chosen(self.track, self.settings, self.cases)
        board = replace(board, primary=primary.name, lower_is_better=primary.better == "lower")
        return replace(board, systems=systems, comparisons=tables, charts=charts)

    def stored(self, board: Scoreboard, **more: object) -> bytes:
        about = {"format": BOARD_FORMAT, "track": self.track.name, "dataset": self.dataset}
        # A float's last digits depend on the processor, and dvc.lock holds this file's hash.
        shown = json.loads(json.dumps(board.as_json()), parse_float=lambda it: round(float(it), 12))
        return json_bytes(about | more | {"settings": self.settings.measuring()} | shown)

    def pages(self, name: str) -> dict[str, bytes]:
        others = self._sides()
        own, baseline = others.pop(name), others.get(self.settings.baseline or "")
        if baseline and not baseline.judge(self.track).same_as(own.judge(self.track)):
            baseline = None
        pages = self.track.display.pages(
            own.grades, own.predictions, baseline.grades if baseline else None
        )
        return {file: text.encode() for file, text in pages.items()}
