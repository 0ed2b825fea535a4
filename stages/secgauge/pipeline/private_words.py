"""Keeping a private dataset's own words out of the tables that are shared."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from secgauge.core.markdown import Grid
from secgauge.tracks.track import Track

_MARK = "<private>"
# With those of a track's vocabulary, the text columns whose words come from no dataset.
_OUR_COLUMNS = {"status", "tier", "side", "marks", "judge"}


def shareable_tables(
    track: Track[Any], grades: Mapping[str, pl.DataFrame]
) -> list[tuple[str, Grid]]:
    """The track's tables across systems, less those that would show a word of the dataset.

    Each such word is marked before the track sees it, so a new table or column is safe too.
    """
    marked = {name: _marked(track, frame) for name, frame in grades.items()}
    return [table for table in track.display.comparisons(marked) if _MARK not in repr(table)]


def _marked(track: Track[Any], grades: pl.DataFrame) -> pl.DataFrame:
    columns = {}
    for name, dtype in grades.schema.items():
        if name in _OUR_COLUMNS or name in track.scoring.vocabulary:
            continue
        if dtype == pl.String:
            columns[name] = _MARK + pl.col(name)
        elif dtype == pl.List(pl.String):
            columns[name] = pl.col(name).list.eval(_MARK + pl.element())
    return grades.with_columns(**columns)
