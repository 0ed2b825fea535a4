"""What is said of one dataset's systems together: their ranks, the baseline, and the charts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import polars as pl

from secgauge.core.files import json_bytes
from secgauge.pipeline.comparing import (
    JudgeIdentity,
    Side,
    compare,
    judge_identity,
    judge_needed,
    outline,
)
from secgauge.pipeline.layout import BOARD_FORMAT
from secgauge.pipeline.scoring import Score
from secgauge.report import comment
from secgauge.report.comparison import Comparison, Finding, decided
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

    @property
    def baseline(self) -> str | None:
        return self.settings.baseline

    def completed(self, board: Scoreboard) -> Scoreboard:
        ranks, tables = self._ranks(), list(board.comparisons)
        if self.baseline and self.baseline in self.scores and len(self.scores) > 1:
            others = sorted(self.scores.keys() - {self.baseline})
            against = decided([self._compare(self.baseline, name) for name in others])
            tables.insert(0, (f"Against the baseline, {self.baseline}", comment.beside(against)))
        charts = [
            replace(chart, title=f"{name}: {chart.title}")
            for name, score in sorted(self.scores.items())
            for chart in self.track.charts(score.values, score.grades, self.settings)
        ]
        systems = [replace(entry, rank=ranks.get(entry.name)) for entry in board.systems]
        return replace(board, systems=systems, comparisons=tables, charts=charts)

    def stored(self, board: Scoreboard, **more: object) -> bytes:
        about = {"format": BOARD_FORMAT, "track": self.track.name, "dataset": self.dataset}
        # A float's last digits depend on the processor, and dvc.lock holds this file's hash.
        shown = json.loads(json.dumps(board.as_json()), parse_float=lambda it: round(float(it), 12))
        return json_bytes(about | more | {"settings": self.settings.measuring()} | shown)

    def pages(self, name: str) -> dict[str, bytes]:
        alike = self.baseline in self.scores.keys() - {name}
        alike = alike and self._judge(name).same_as(self._judge(str(self.baseline)))
        baseline = self.scores[str(self.baseline)].grades if alike else None
        pages = self.track.pages(self.scores[name].grades, self.predictions[name], baseline)
        return {file: text.encode() for file, text in pages.items()}

    def _judge(self, name: str) -> JudgeIdentity:
        needed = judge_needed(self.track, self.predictions[name])
        return judge_identity(self.scores[name].values, needed)

    def _compare(self, base: str, head: str) -> Comparison:
        scores = self.scores[base], self.scores[head]
        frame = outline(self.track, self.dataset, head, True, *(each.values for each in scores))
        sides = (
            Side(self.cases, self.predictions[it], self.scores[it].grades, self.settings)
            for it in (base, head)
        )
        return compare(self.track, frame, *sides)

    def _ranks(self) -> dict[str, str]:
        """One more than the number of systems that are significantly better, under one judge."""
        ranked = sorted(name for name, score in self.scores.items() if score.values["ranked"])
        own = {name: self._judge(name) for name in ranked}
        # A system that needed no judge joins the first one that has the same settings.
        known = sorted(own.values(), key=lambda judge: judge.model is None)
        group = {name: next(filter(own[name].same_as, known)) for name in ranked}
        pairs = [(a, b) for a, b in combinations(ranked, 2) if group[a] == group[b]]
        places = dict.fromkeys(ranked, 1)
        for (a, b), each in zip(pairs, decided([self._compare(*it) for it in pairs]), strict=True):
            places[a] += each.verdict is Finding.BETTER
            places[b] += each.verdict is Finding.WORSE
        judges = list(dict.fromkeys(group.values()))
        ranks = {
            name: str(place) + f" under judge {judges.index(group[name]) + 1}" * (len(judges) > 1)
            for name, place in places.items()
        }
        return {k: "=" * (list(ranks.values()).count(rank) > 1) + rank for k, rank in ranks.items()}
