"""Leaving nothing behind of a command that fails."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def undone_on_failure(paths: Iterable[Path]) -> Iterator[None]:
    """Restore the files among `paths`, and remove whatever of or above them does not exist yet."""
    places = {place for path in paths for place in (path.resolve(), *path.resolve().parents)}
    new = [place for place in places if not place.exists()]
    contents = {place: place.read_bytes() for place in places if place.is_file()}
    try:
        yield
    except BaseException:
        for place in new:
            if place.is_dir():
                shutil.rmtree(place)
            elif place.exists():
                place.unlink()
        for place, content in contents.items():
            if place.read_bytes() != content:
                place.write_bytes(content)
        raise
