"""One dataset's systems beside its controls, with all that a reader must be told of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from secgauge.core.status import Status
from secgauge.report.markdown import Grid, escape, show
from secgauge.stats.intervals import MIN_CLUSTERS

_MARKS = {
    "estimate": "is an estimate: its judge compares words, not meaning",
    "partial": "was scored on a sample",
    "mock": "involves a mock model",
}


@dataclass(frozen=True)
class Entry:
    name: str
    values: Mapping[str, Any]
    recorded_with: str | None = None
    details: Sequence[Grid] = ()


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

    def markdown(self) -> str:
        first = self.controls[0].values
        facts = [f"{first['cases']} cases in {first['clusters']} clusters"]
        facts += [f"{key.replace('_', ' ')}: {text}" for key, text in self.credits.items() if text]
        direction = "Lower" if self.lower_is_better else "Higher"
        blocks = [
            f"## {escape(self.title)}",
            escape(f"{'; '.join(facts)}. {direction} {self.primary} is better."),
            self._table().render(),
            "\n".join(f"- {escape(note)}" for note in self._notes()),
        ]
        for title, grid in self.comparisons:
            blocks += [f"### {escape(title)}", grid.render()]
        for entry in self.systems:
            if entry.details:
                blocks += [f"### {escape(entry.name)}", *(grid.render() for grid in entry.details)]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _table(self) -> Grid:
        others = [name for name in self.columns if name != self.primary]
        return Grid(
            ["system", self.primary, "95% interval", *others, "cost_usd", "marks"],
            [
                [entry.name, entry.values[self.primary], self._span(entry, "ci_low", "ci_high")]
                + [entry.values[name] for name in (*others, "cost_usd", "marks")]
                for group in (self.systems, self.controls)
                for entry in sorted(group, key=self._place)
            ],
        )

    def _place(self, entry: Entry) -> tuple[bool, float, str]:
        value = entry.values[self.primary] or 0
        return not entry.values["ranked"], value if self.lower_is_better else -value, entry.name

    def _span(self, entry: Entry, *ends: str) -> str | None:
        low, high = (entry.values.get(f"{self.primary}_{end}") for end in ends)
        return None if low is None else f"{show(low)} to {show(high)}"

    def _notes(self) -> Iterator[str]:
        if self.tuned_tool:
            yield f"{self.tuned_tool} was tuned on these cases, so they flatter it."
        if (clusters := self.controls[0].values["clusters"]) < MIN_CLUSTERS:
            yield f"No intervals: they need {MIN_CLUSTERS} clusters, and there are {clusters}."
        for entry in self.systems:
            name, values = entry.name, entry.values
            marks = (values["marks"] or "").split(",")
            if faults := [f"{values[s]} {s}" for s in Status if values.get(s)]:
                bounds = self._span(entry, "min", "max")
                yield f"{name} has cases without a result: {', '.join(faults)}." + (
                    f" Whatever they are, its {self.primary} is from {bounds}." if bounds else ""
                )
            if values.get(Status.UNRECORDED) and entry.recorded_with:
                yield f"To record {name} again: {entry.recorded_with}"
            yield from (f"{name} {_MARKS[mark]}." for mark in marks if mark in _MARKS)
            if not values["ranked"]:
                yield f"{name} is not ranked."
            if values["beats_controls"] is False:
                yield f"{name} does not beat the controls."
