"""Telling which of a project's files each path of a report means."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from urllib.parse import unquote

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def is_absolute(path: str) -> bool:
    return _ABSOLUTE.match(path) is not None


def tails(path: str) -> list[str]:
    """The path, and the path less one, two and more of its first folders."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def paths_within(
    paths: Iterable[str], files: Collection[str] | None, top_names: Collection[str]
) -> dict[str, str]:
    """Each path from the project's top, or else as written with forward slashes.

    `files` are the project's, if they are known. `top_names` are what its folder may be called.
    """
    plain = {path: _plain(path) for path in set(paths)}
    if files is None:
        return {path: _below_top(it, top_names) for path, it in plain.items()}
    known, by_tail = set(files), defaultdict(list)
    for name in known:
        for tail in tails(name):
            by_tail[tail].append(name)
    plain = {path: it if it in known else unquote(it) for path, it in plain.items()}
    longest = {it: next((t for t in tails(it) if t in known), None) for it in plain.values()}
    roots = Counter(it.removesuffix(file) for it, file in longest.items() if file)

    def within(path: str) -> str:
        if file := longest[path]:
            # `vendor/app.py` is not `app.py`, unless the whole scan was made from above `vendor`.
            root = path.removesuffix(file)
            is_shared = roots[root] > 1 and len(roots) == 1
            is_top = posixpath.basename(root.rstrip("/")) in top_names
            return file if is_absolute(root) or is_shared or is_top else path
        # A tool for compiled code gives the path from the folder of sources.
        return by_tail[path][0] if len(by_tail[path]) == 1 else path

    return {path: within(it) for path, it in plain.items()}


def _plain(path: str) -> str:
    if path.startswith("file:"):
        path = re.sub(r"^file:(//)?", "", unquote(path))
    return posixpath.normpath(path.replace("\\", "/"))


def _below_top(path: str, top_names: Collection[str]) -> str:
    """A relative path is left, as a package often has the name of its repository."""
    parts = path.split("/")
    tops = [number for number, part in enumerate(parts[:-1]) if part in top_names]
    return "/".join(parts[tops[0] + 1 :]) if len(tops) == 1 and is_absolute(path) else path
