"""Reading a labels file, each line of which must be about a case that exists."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, Protocol, TypeVar

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Placed
from secgauge.core.tables import Row
from secgauge.tracks.settings import TrackSettings


class _Label(Protocol):
    @property
    def case_id(self) -> str: ...


L = TypeVar("L", bound=_Label)


def labels_of_chosen(
    path: Path,
    records: Iterable[Placed[L]],
    chosen: Collection[str],
    settings: TrackSettings,
    read: Callable[[Any, Any], Iterable[Placed[Row]]],
    may_be_none: bool,
) -> list[Placed[L]]:
    """The labels of the chosen cases. Raises on one whose id is in none of the track's datasets.

    A label may be of a case that `only`, `exclude` or `limit` left out, or of another dataset.
    So if an id is not among the `chosen`, the raw files are read whole, with the track's `read`.
    """
    labels = list(records)
    unknown = [(where, label.case_id) for where, label in labels if label.case_id not in chosen]
    public: set[str] = set()
    for dataset in settings.datasets.values():
        if unknown:
            ids = {row["case_id"] for _, row in read(dataset.located(), settings)}
            unknown = [(where, case_id) for where, case_id in unknown if case_id not in ids]
            public |= set() if dataset.private else ids
    for where, case_id in unknown:
        remedy = suggest(case_id, public) if public else "correct or remove it"
        raise BadInput(f"{where}: no dataset has a case {case_id!r}; {remedy}")
    labels = [(where, label) for where, label in labels if label.case_id in chosen]
    if not labels and not may_be_none:
        raise BadInput(f"{path} labels none of the chosen cases; check its ids")
    return labels
