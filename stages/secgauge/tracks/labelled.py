"""Checking that each line of a labels file is about a case that exists."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Placed
from secgauge.core.tables import Row
from secgauge.tracks.settings import TrackSettings


def refuse_unknown_cases(
    labelled: Iterable[Placed[str]],
    chosen: Collection[str],
    settings: TrackSettings,
    read: Callable[[Any, Any], Iterable[Placed[Row]]],
) -> None:
    """Raise on the first labelled id that is in none of the track's datasets.

    A label may be of a case that `only`, `exclude` or `limit` left out, or of another dataset.
    So if an id is not among the `chosen`, the raw files are read whole, with the track's `read`.
    """
    unknown = [(where, case_id) for where, case_id in labelled if case_id not in chosen]
    public: set[str] = set()
    for dataset in settings.datasets.values():
        if not unknown:
            return
        ids = {row["case_id"] for _, row in read(dataset.located(), settings)}
        unknown = [(where, case_id) for where, case_id in unknown if case_id not in ids]
        if not dataset.private:
            public |= ids
    for where, case_id in unknown:
        remedy = suggest(case_id, public) if public else "correct or remove it"
        raise BadInput(f"{where}: no dataset has a case {case_id!r}; {remedy}")
