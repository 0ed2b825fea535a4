"""Setting clusters aside for the verdict, and counting how often a dataset has given one."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from typing import Any

import polars as pl

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput
from secgauge.core.files import json_bytes, read_text, write_files
from secgauge.pipeline import places
from secgauge.runner.journal import create_root
from secgauge.stats.intervals import MIN_CLUSTERS
from secgauge.sweep.racing import FIRST_ROUND, round_sizes
from secgauge.tracks.splits import linked_clusters
from secgauge.tracks.track import Track

_USES = "holdouts"


@dataclass(frozen=True)
class Parts:
    """A dataset's clusters, by name."""

    rounds: Sequence[Sequence[str]]
    """The working part: the clusters that each round adds."""
    holdout: Sequence[str]

    def up_to(self, last_round: int) -> list[str]:
        return [cluster for added in self.rounds[: last_round + 1] for cluster in added]


def divide(track: Track[Any], cases: pl.DataFrame, share: float, seed: int) -> Parts:
    """Shuffle the clusters by the seed, and hold out this share. Copies stay on one side."""
    groups = [sorted(group) for group in linked_clusters(track, cases)]
    groups.sort(key=lambda group: digest(["holdout", seed, group[0]]))
    held = round(share * len(groups))
    if held < MIN_CLUSTERS:
        remedy = "add cases"
        if len(groups) >= 2 * MIN_CLUSTERS:
            remedy += f", or give --holdout {ceil(100 * MIN_CLUSTERS / len(groups)) / 100}"
        raise BadInput(
            f"the holdout would have {held} of {len(groups)} clusters, and a verdict needs "
            f"{MIN_CLUSTERS}; {remedy}"
        )
    # The rounds start from the far end, so that another share leaves the first ones as they were.
    working = groups[held:][::-1]
    if not working:
        raise BadInput("--holdout: leaves no cluster to choose on; lower it")
    sizes = Counter(cases["cluster"])
    totals = list(accumulate(sum(sizes[name] for name in group) for group in working))
    first = max(FIRST_ROUND, totals[:MIN_CLUSTERS][-1])
    ends = sorted({bisect_left(totals, size) + 1 for size in round_sizes(totals[-1], first)})
    rounds = [_names(working[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    return Parts(rounds, _names(groups[:held]))


def _names(groups: Sequence[Sequence[str]]) -> list[str]:
    return [name for group in groups for name in group]


def count_use(track: str, dataset: Mapping[str, str], tested: object) -> int:
    """Record that a holdout gave a verdict. Returns how many its dataset has now given.

    `dataset` has the ways to recognise it, of which one must match: its place and its content.
    Every seed counts alike, since a new holdout is drawn from cases that were already used. To
    test the same thing again is no new use. In a workspace the records are files for git, one to
    a use, so that a team shares the count and branches merge.
    """
    if workspace := places.workspace():
        folder = workspace / _USES / track
    else:
        create_root(places.journal_root())
        folder = places.journal_root() / _USES / track
    write_files(folder, {f"{digest([dataset, tested])}.json": json_bytes(dataset)})
    uses = 0
    for path in folder.glob("*.json"):
        try:
            record = dict(json.loads(read_text(path)))
        except (ValueError, TypeError):
            raise BadInput(f"{path} is no record of a holdout's use; restore it") from None
        uses += any(record.get(key) == value for key, value in dataset.items())
    return uses
