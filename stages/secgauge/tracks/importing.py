"""Reading a dataset through the importer that its `format` names.

An importer is a module with a function `read(path)`, which yields records in the track's own
format as dicts. It may yield `(place, record)` pairs, so that errors name the place in its file.
A built-in one is a module in tracks/<track>/formats/.
"""

from collections.abc import Iterator
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.records import Placed, R, read_records
from secgauge.core.validation import validate
from secgauge.tracks.settings import Dataset


def dataset_records(track: str, dataset: Dataset, model: type[R]) -> Iterator[Placed[R]]:
    """The records of a dataset in any format. All formats get the same checks."""
    if dataset.format is None:
        return read_records(dataset.path, model, ["split"] if dataset.split else [])
    return ((where, validate(model, row, where)) for where, row in imported_rows(track, dataset))


def imported_rows(track: str, dataset: Dataset) -> Iterator[Placed[Any]]:
    assert dataset.format
    rows = tracks.settings_model(track).formats[dataset.format].read(dataset.path)
    if not isinstance(rows, Iterator | list | tuple):
        raise BadInput(f"the importer {dataset.format} gave no records; make its `read` yield them")
    for number, row in enumerate(rows, 1):
        if isinstance(row, tuple) and len(row) == 2:
            yield str(row[0]), row[1]
        else:
            yield f"{dataset.path}, record {number} from the importer {dataset.format}", row
