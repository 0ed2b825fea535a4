"""Leaving nothing behind of a command that fails."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def removed_on_failure(paths: Iterable[Path]) -> Iterator[None]:
    """Remove those of `paths`, and of the folders above them, that do not exist yet."""
    places = {place for path in paths for place in (path.resolve(), *path.resolve().parents)}
    new = [place for place in places if not place.exists()]
    try:
        yield
    except BaseException:
        for place in new:
            if place.is_dir():
                shutil.rmtree(place)
            elif place.exists():
                place.unlink()
        raise
