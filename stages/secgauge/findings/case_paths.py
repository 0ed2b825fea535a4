"""Telling which case each path of a report is in, when the cases were laid out by someone else.

A case is `<id>.<suffix>` or `<id>/<file>` under some root folder, which the report does not name.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from pathlib import PurePosixPath

from secgauge.core.digest import digest
from secgauge.findings.reports import readings

_PLAIN_TEXT = ".txt"
_DEPENDENCIES = {"node_modules", "bower_components", "site-packages", "dist-packages", "vendor"}


@lru_cache(maxsize=1 << 16)
def hashed(name: str) -> str:
    return digest(name)[:16]


def hashed_files(files: Mapping[str, str]) -> dict[str, str]:
    """File names by case id, with all but the suffix hashed.

    The cases that a public dataset leaves out are stored in this form, as they may be private.
    """
    return {hashed(case_id): _hashed_file(PurePosixPath(path)) for case_id, path in files.items()}


def _hashed_file(path: PurePosixPath) -> str:
    return hashed(path.name) + path.suffix.lower()


class _Fit(Enum):
    """How well a path fits a case, from best to worst."""

    OWN_FILE = auto()
    OWN_SUFFIX = auto()
    OTHER_SUFFIX = auto()
    OTHER_FILE = auto()


@dataclass(frozen=True)
class _Match:
    case_id: str
    root: tuple[str, ...]
    fit: _Fit

    @property
    def is_sure(self) -> bool:
        return self.fit in (_Fit.OWN_FILE, _Fit.OWN_SUFFIX)


def cases_of(paths: Iterable[str], files: Mapping[str, str]) -> dict[str, str]:
    """The case of each path that is in one. `files` are the `hashed_files` of the whole dataset.

    The paths that surely are cases show where the cases lie. Any other must lie there too.
    """
    matches = {
        path: sorted(_matches(path, files), key=lambda match: match.fit.value)
        for path in set(paths)
    }
    outside_dependencies = {
        path: [match for match in found if _DEPENDENCIES.isdisjoint(match.root)]
        for path, found in matches.items()
    }
    if any(outside_dependencies.values()):
        matches = outside_dependencies
    best = [found[0] for found in matches.values() if found]
    sure_roots = {match.root for match in best if match.is_sure}
    # A report may give some paths in full and others from a folder further down.
    roots = {(), *(root[start:] for root in sure_roots for start in range(len(root)))}
    cases_under: dict[tuple[str, ...], set[str]] = {}
    for match in best:
        cases_under.setdefault(match.root, set()).add(match.case_id)

    def holds(match: _Match) -> bool:
        if match.is_sure or match.root in roots:
            return True
        has_neighbours = len(cases_under.get(match.root, ())) > 1
        return not sure_roots and (match.fit is _Fit.OTHER_FILE or has_neighbours)

    chosen = {path: next(filter(holds, found), None) for path, found in matches.items()}
    return {path: match.case_id for path, match in chosen.items() if match}


def _matches(uri: str, files: Mapping[str, str]) -> Iterator[_Match]:
    """Each case that the path may be in, the nearest to its end first."""
    for path in readings(uri):
        for case_id, root, _ in _ending(path.parts, files):
            yield _Match(case_id, root, _Fit.OWN_SUFFIX)
        for case_id, root, file in _ending((*path.parent.parts, path.stem), files):
            suffixes = {path.suffix.lower(), PurePosixPath(file).suffix}
            # Plain text is of no language, so it may be saved under any suffix.
            agree = len(suffixes) == 1 or _PLAIN_TEXT in suffixes
            yield _Match(case_id, root, _Fit.OWN_SUFFIX if agree else _Fit.OTHER_SUFFIX)
        for folder in path.parents:
            for case_id, root, file in _ending(folder.parts, files):
                is_own = file == _hashed_file(path)
                yield _Match(case_id, root, _Fit.OWN_FILE if is_own else _Fit.OTHER_FILE)


def _ending(
    parts: tuple[str, ...], files: Mapping[str, str]
) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """Each case whose id ends these parts of a path, with the parts before it and its file."""
    for start in range(len(parts)):
        case_id = "/".join(parts[start:])
        if file := files.get(hashed(case_id)):
            yield case_id, parts[:start], file
