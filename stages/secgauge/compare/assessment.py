"""From the results before and after a change to the verdicts and the gates that it missed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from secgauge.compare.aligning import Side
from secgauge.compare.gates import Notice
from secgauge.compare.verdict import Comparison
from secgauge.tracks.settings import TrackSettings


@dataclass(frozen=True)
class Sides:
    """One system's results on one dataset, before and after a change."""

    track: str
    dataset: str
    system: str
    private: bool
    """Whether the dataset is private on either side."""
    head: Side[Any] | None
    """None if the head no longer scores this system on this dataset."""
    base: Side[Any] | None
    """The base's tool on the base's own cases. None if it is new, or the base gave no result."""
    base_on_head_cases: Side[Any] | None = None
    """The base's tool on the head's cases, where they differ and running it was free."""
    note: str | None = None
    """A sentence on why there is no `base`, such as a crash, for the comment."""


@dataclass(frozen=True)
class Assessment:
    comparisons: list[Comparison]
    notices: list[Notice]
    """The gates that were missed or could not apply, and the losses that were accepted."""

    @property
    def failed(self) -> bool:
        return any(notice.failed for notice in self.notices)


def assess(
    results: Sequence[Sides],
    base_params: Mapping[str, TrackSettings],
    head_params: Mapping[str, TrackSettings],
) -> Assessment:
    """Compare each result with its base, and hold it to its gates.

    `results` has an entry for each system and dataset that either side scores. Each side's
    `metrics` should hold all its values (`Score.values`), since a gate may name any of them. Both
    params are by track; `base_params` is empty if the base has no workspace.

    The base's gates and the head's both apply. A system for which the base has no gate gets the
    default ones. A result with no base is held to its absolute gates alone.

        found = assess(results, base_params, head_params)
        comment("From main to the workspace", found.comparisons, {}, found.notices)  # or `plain`
        [each.as_json() for each in found.comparisons]
        found.failed

    `comment` and `plain` are in `secgauge.report.comment`.
    """
    raise NotImplementedError
