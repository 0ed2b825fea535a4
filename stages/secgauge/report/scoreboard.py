"""One dataset's systems beside its controls, with all that a reader must be told of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from secgauge.core.charts import Chart, Point
from secgauge.core.markdown import Grid, escape, show
from secgauge.core.provenance import read_marks
from secgauge.core.status import Status
from secgauge.stats.intervals import MIN_CLUSTERS


@dataclass(frozen=True)
class Entry:
    name: str
    values: Mapping[str, Any]
    recorded_with: str | None = None
    details: Sequence[Grid] = ()
    rank: str | None = None


@dataclass(frozen=True)
class Scoreboard:
    title: str
    credits: Mapping[str, str | None]
    tuned_tool: str | None
    primary: str
    lower_is_better: bool
    columns: Sequence[str]
    systems: Sequence[Entry]
    controls: Sequence[Entry]
    comparisons: Sequence[tuple[str, Grid]]
    charts: Sequence[Chart] = ()

    def markdown(self) -> str:
        blocks = [
            f"## {escape(self.title)}",
            escape(self._facts()),
            self._table().render(),
            "\n".join(f"- {escape(note)}" for note in self._notes()),
        ]
        for title, grids in self._sections():
            blocks += [f"### {escape(title)}", *(grid.render() for grid in grids)]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def as_json(self) -> dict[str, Any]:
        ends = [self.primary, f"{self.primary}_ci_low", f"{self.primary}_ci_high"]
        points = []
        for entry in self._entries():
            value, low, high = map(entry.values.get, ends)
            points.append(Point(entry.name, value, None, low, high))
        return {
            "title": self.title,
            "facts": self._facts(),
            "table": asdict(self._table()),
            "scores": asdict(Chart("ranges", self.primary, self.primary, "system", points)),
            "controls": len(self.controls),
            "notes": list(self._notes()),
            "sections": [[title, list(map(asdict, grids))] for title, grids in self._sections()],
            "charts": list(map(asdict, self.charts)),
            "markdown": self.markdown(),
        }

    def _facts(self) -> str:
        first = self.controls[0].values
        facts = [f"{first['cases']} cases in {first['clusters']} clusters"]
        facts += [f"{key.replace('_', ' ')}: {text}" for key, text in self.credits.items() if text]
        direction = "Lower" if self.lower_is_better else "Higher"
        return f"{'; '.join(facts)}. {direction} {self.primary} is better."

    def _sections(self) -> Iterator[tuple[str, Sequence[Grid]]]:
        yield from ((title, [grid]) for title, grid in self.comparisons)
        yield from ((entry.name, entry.details) for entry in self.systems if entry.details)

    def _entries(self) -> list[Entry]:
        return [*sorted(self.systems, key=self._place), *sorted(self.controls, key=self._place)]

    def _table(self) -> Grid:
        others = [name for name in self.columns if name != self.primary]
        return Grid(
            ["rank", "system", self.primary, "95% interval", *others, "cost_usd", "marks"],
            [
                [entry.rank, entry.name, entry.values.get(self.primary)]
                + [self._span(entry, "ci_low", "ci_high")]
                + [entry.values[name] for name in (*others, "cost_usd", "marks")]
                for entry in self._entries()
            ],
        )

    def _place(self, entry: Entry) -> tuple[bool, float, str]:
        value = entry.values.get(self.primary) or 0
        return not entry.values["ranked"], value if self.lower_is_better else -value, entry.name

    def _span(self, entry: Entry, *ends: str) -> str | None:
        low, high = (entry.values.get(f"{self.primary}_{end}") for end in ends)
        return None if low is None else f"{show(low)} to {show(high)}"

    def _notes(self) -> Iterator[str]:
        if self.tuned_tool:
            yield f"{self.tuned_tool} was tuned on these cases, so they flatter it."
        if (clusters := self.controls[0].values["clusters"]) < MIN_CLUSTERS:
            yield (
                f"No intervals: they need {MIN_CLUSTERS} clusters, and there are {clusters}, "
                "which is too few for a verdict too."
            )
        if any((entry.rank or "").startswith("=") for entry in self.systems):
            yield "Systems that share a rank cannot be told apart on these cases."
        for entry in self.systems:
            name, values = entry.name, entry.values
            if faults := [f"{values[s]} {s}" for s in Status if values.get(s)]:
                low, high = (values.get(f"{self.primary}_{end}") for end in ("min", "max"))
                bounds = low != high and self._span(entry, "min", "max")
                yield f"{name} has cases without a result: {', '.join(faults)}." + (
                    f" Whatever they are, its {self.primary} is from {bounds}." if bounds else ""
                )
            if values.get(Status.UNRECORDED) and entry.recorded_with:
                yield f"To record {name} again: {entry.recorded_with}"
            for mark in read_marks(values["marks"]):
                if mark.sentence:
                    unranked = " It is not ranked." if mark.unranks else ""
                    yield f"{name} {mark.sentence}.{unranked}"
            if not values["answered"]:
                yield f"{name} answered no case. It is not ranked."
        if names := [it.name for it in self.systems if it.values["beats_controls"] is False]:
            yield f"No better than a control: {', '.join(names)}."
