"""What decides a comparison: its primary metric, its guards, and a test for each kind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from secgauge.compare.detections import Flip
from secgauge.compare.verdict import Guard
from secgauge.core.errors import BadInput, suggest
from secgauge.stats.measures import Count
from secgauge.stats.paired import Change
from secgauge.tracks.measuring import Measured
from secgauge.tracks.settings import Gate, TrackSettings
from secgauge.tracks.track import Metric, S, Track


@dataclass(frozen=True)
class Criteria:
    """The names of the metrics that decide. None stands for the track's own."""

    primary: str | None = None
    guards: Sequence[str] | None = None
    accepted: frozenset[str] = frozenset()
    """The cases whose loss is accepted, and that are therefore left out."""

    @classmethod
    def of(
        cls, settings: TrackSettings, gate: Gate | None = None, accepted: Iterable[str] = ()
    ) -> Self:
        """A gate's own choice comes before its track's."""
        guards = gate.guards if gate and gate.guards is not None else settings.guards
        primary = (gate.primary if gate else None) or settings.primary
        return cls(primary, None if guards is None else tuple(guards), frozenset(accepted))

    def chosen(
        self, track: Track[S], settings: S, cases: pl.DataFrame
    ) -> tuple[Metric, list[Metric]]:
        """The primary metric and the guards. Raises if a name is not one that can be tested."""
        known = {
            metric.name: metric
            for metric in track.scoring.metrics(settings, cases)
            if metric.better
        }
        primary = self.primary or track.scoring.primary_among(known.values())
        guards = self.guards
        if guards is None:
            guards = [name for name, metric in known.items() if metric.guard]
        for key, names in (("primary", [primary]), ("guards", guards)):
            for name in sorted(set(names) - known.keys()):
                raise BadInput(
                    f"{track.name}: {key}: {name!r} is no metric that can be better or worse; "
                    f"{suggest(name, known)}"
                )
        return known[primary], [known[name] for name in guards if name != primary]


def check_criteria(track: Track[S], settings: S, cases: pl.DataFrame) -> None:
    """Refuse a misspelt `primary` or guard before anything is paid for."""
    for gate in (None, *settings.gates):
        Criteria.of(settings, gate).chosen(track, settings, cases)


def metric_guards(
    before: Measured, after: Measured, metrics: Iterable[Metric], primary: Change
) -> Iterator[Guard]:
    """Test each metric that both sides have. One that only repeats an earlier test is left out."""
    seen = {primary}
    for metric in metrics:
        change = before.change(after, metric)
        if change.delta is not None and not (change.delta and change in seen):
            seen.add(change)
            lower = metric.better == "lower"
            yield Guard(metric.name, lower, change, before.value(metric), after.value(metric))


def kind_guards(flips: Iterable[Flip], criteria: Criteria) -> Iterator[Guard]:
    """Test each kind's misses, and each rule's false alarms, over the clusters that changed.

    Settings that name their own guards turn off the second, and `guards: []` turns off both.
    """
    errors: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for flip in flips:
        wanted = criteria.guards is None or (criteria.guards and flip.is_truth)
        if wanted and flip.how != "unlabelled":
            for name in flip.names:
                by_cluster = errors["misses" if flip.is_truth else "false alarms", name]
                by_cluster[flip.cluster] += flip.count if flip.is_loss else -flip.count
    for (metric, name), by_cluster in sorted(errors.items()):
        gaps = np.array(list(by_cluster.values())).round(6)
        change = Count("errors").change({"errors": np.zeros_like(gaps)}, {"errors": gaps})
        yield Guard(metric, True, change, kind=name)
