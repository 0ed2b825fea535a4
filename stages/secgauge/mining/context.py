"""A function's imports, callers, callees and call edges, from the tree of one commit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from posixpath import basename, dirname, splitext
from typing import Any, NamedTuple

from secgauge.mining.exclusions import Exclusions
from secgauge.mining.giveaways import hide_advisory_ids, imports_of, source_of
from secgauge.mining.languages import language_of
from secgauge.mining.parsing import Call, Function
from secgauge.mining.repository import Commit, Repository
from secgauge.mining.sources import Located, SourceFile, Sources
from secgauge.mining.summary import Reason

MAX_NEIGHBOURS = 8
"""Callers, and also callees."""
MAX_FILES_SEARCHED = 2000
MAX_BYTES_SEARCHED = 16 << 20

_THIS = {"self", "this", "cls", "Self", "static"}
_SEVERAL_WORDS = re.compile(r"[a-z0-9](_[a-z]|[A-Z])")


class Defined(NamedTuple):
    file: SourceFile
    function: Function


@dataclass
class Neighbours:
    callers: list[Defined]
    callees: list[Defined]
    files_not_searched: int


class Snapshot:
    """The source files of one commit. Moving to another commit reads only what differs."""

    def __init__(self, repository: Repository, sources: Sources, rules: Exclusions) -> None:
        self._repository, self._sources, self._rules = repository, sources, rules
        self._tree: str | None = None
        self._blobs: dict[str, str] = {}
        self._searched: dict[str, tuple[list[SourceFile], int]] = {}

    def move_to(self, commit: Commit) -> None:
        for file in list(self._repository.changed_files(self._tree, commit.tree)):
            if file.after is None:
                self._blobs.pop(file.path, None)
            elif self._rules.reason(file.path) is None:
                self._blobs[file.path] = file.after
        self._tree = commit.tree
        self._searched.clear()

    def file(self, path: str) -> SourceFile:
        file = self._sources.read(self._repository, path, self._blobs[path])
        assert isinstance(file, SourceFile)
        return file

    def files(self) -> Iterator[tuple[str, SourceFile | Reason]]:
        """Each of the project's own source files, or the reason why it cannot be read."""
        for path, blob in sorted(self._blobs.items()):
            yield path, self._sources.read(self._repository, path, blob)

    def _files_near(self, own: SourceFile) -> tuple[list[SourceFile], int]:
        """The files to search, nearest first, and the number for which there was no room."""
        if own.path not in self._searched:
            self._searched.clear()
            family, folder = own.language.family, dirname(own.path)
            paths = sorted(
                (path for path in self._blobs if _family(path) == family and path != own.path),
                key=lambda path: (_distance(folder, path.rpartition("/")[0]), path),
            )
            files, room, tried = [own], MAX_BYTES_SEARCHED, 0
            for path in paths[:MAX_FILES_SEARCHED]:
                if room <= 0:
                    break
                tried += 1
                file = self._sources.read(self._repository, path, self._blobs[path])
                if isinstance(file, SourceFile):
                    files.append(file)
                    room -= file.size
            self._searched[own.path] = files, len(paths) - tried
        return self._searched[own.path]

    def neighbours(self, located: Located) -> Neighbours:
        files, not_searched = self._files_near(self.file(located.path))
        own = Defined(files[0], located.function)
        calls = list(_calls_within(own.function))
        names = {own.function.name, *(call.name for call in calls)}
        definitions: dict[str, list[Defined]] = defaultdict(list)
        candidates: list[tuple[Defined, Call]] = []
        for file in files:
            for function in _functions_using(file, names):
                if function.name in names:
                    definitions[function.name].append(Defined(file, function))
                for call in function.calls:
                    if call.name == own.function.name:
                        candidates.append((Defined(file, function), call))
        callees = [each for call in calls for each in _resolve(own, call, definitions[call.name])]
        callers = [
            caller
            for caller, call in candidates
            if any(_is(each, own) for each in _resolve(caller, call, definitions[call.name]))
        ]
        return Neighbours(_others(callers, own), _others(callees, own), not_searched)

    def context(self, located: Located, max_chars: int) -> dict[str, Any]:
        """What a side shows beside its source. A function that does not fit is left out whole."""
        near, name = self.neighbours(located), located.function.full_name
        imports = [text for piece in self.file(located.path).pieces for text in imports_of(piece)]
        shown: dict[str, list[dict[str, str]]] = {"callers": [], "callees": []}
        edges = []
        room = max_chars
        # Callers and callees take turns, so that neither uses up the room.
        turns = [(rank, "callers", each) for rank, each in enumerate(near.callers)]
        turns += [(rank, "callees", each) for rank, each in enumerate(near.callees)]
        for _, role, (_, function) in sorted(turns, key=lambda turn: turn[:2]):
            if len(shown[role]) < MAX_NEIGHBOURS and len(source := _source(function)) <= room:
                room -= len(source)
                other = function.full_name
                shown[role].append({"name": hide_advisory_ids(other), "source": source})
                edges.append(f"{other} -> {name}" if role == "callers" else f"{name} -> {other}")
        return {
            "imports": list(dict.fromkeys(imports)),
            **shown,
            "edges": sorted(set(map(hide_advisory_ids, edges))),
            "omitted": {
                "callers": len(near.callers) - len(shown["callers"]),
                "callees": len(near.callees) - len(shown["callees"]),
                "files": near.files_not_searched,
            },
        }


_source = lru_cache(maxsize=256)(source_of)


@lru_cache(maxsize=1 << 17)
def _family(path: str) -> str | None:
    language = language_of(path)
    return language.family if language else None


@lru_cache(maxsize=1 << 16)
def _distance(folder: str, other: str) -> int:
    """The steps up and down from one folder to the other."""
    one, two = (each.split("/") if each else [] for each in (folder, other))
    while one and two and one[0] == two[0]:
        del one[0], two[0]
    return len(one) + len(two)


def _functions_using(file: SourceFile, names: set[str]) -> Iterator[Function]:
    if not file.names.isdisjoint(names):
        for piece in file.pieces:
            if not piece.names.isdisjoint(names):
                yield from (function for function in piece.functions if not function.is_test)


def _calls_within(function: Function) -> Iterator[Call]:
    yield from function.calls
    for inner in function.inner:
        yield from _calls_within(inner)


def _is(one: Defined, other: Defined) -> bool:
    """A function may have been parsed twice, so it is known by its place and text."""
    return (
        one.file.path == other.file.path
        and one.function.scope == other.function.scope
        and one.function.text == other.function.text
    )


def _others(found: list[Defined], own: Defined) -> list[Defined]:
    """Each function once, without `own` and those inside it, which its source already shows."""
    return [
        each
        for each in dict.fromkeys(found)
        if each.file.path != own.file.path or each.function.text not in own.function.text
    ]


@lru_cache(maxsize=1 << 14)
def _module_names(path: str) -> set[str]:
    """What other files may call this one: its name or its folder's."""
    return {splitext(basename(path))[0], basename(dirname(path))}


def _resolve(caller: Defined, call: Call, definitions: list[Defined]) -> list[Defined]:
    """The function that a call means, with its overloads; none if that is not clear."""
    path, imported = caller.file.path, caller.file.imported_words
    possible = _possible(caller, call, definitions)
    if len(possible) > 1:
        here = [each for each in possible if each.file.path == path]
        scope = (*caller.function.scope, caller.function.name)
        in_scope = [it for it in here if it.function.scope == scope[: len(it.function.scope)]]
        depth = max((len(each.function.scope) for each in in_scope), default=0)
        possible = (
            [each for each in in_scope if len(each.function.scope) == depth]
            or here
            or [each for each in possible if splitext(basename(each.file.path))[0] in imported]
            or [each for each in possible if dirname(each.file.path) == dirname(path)]
            or possible
        )
    places = {(each.file.path, each.function.scope) for each in possible}
    return possible if len(places) == 1 else []


def _possible(caller: Defined, call: Call, definitions: list[Defined]) -> list[Defined]:
    """The definitions that the way in which the call is written allows."""
    language, path, imported = caller.file.language, caller.file.path, caller.file.imported_words
    visible = [it for it in definitions if it.file.path == path or not it.function.is_private]
    methods = [each for each in visible if each.function.is_method]
    plain = [each for each in visible if not each.function.is_method]
    of_own_class = [each for each in methods if each.function.scope[-1] in caller.function.scope]
    if not call.receiver:
        elsewhere = not language.imports_by_name or call.name in imported or "*" in imported
        plain = [
            it for it in plain if it.file.path == path or (elsewhere and not it.function.scope)
        ]
        if language.implicit_this:
            return of_own_class or plain or methods
        return plain
    if call.receiver in _THIS:
        return of_own_class or methods
    named = [each for each in methods if each.function.scope[-1].lower() == call.receiver.lower()]
    if named := named or [it for it in visible if call.receiver in _module_names(it.file.path)]:
        return [each for each in named if not each.function.is_method] or named
    # Nothing says what the receiver is, and `items.get()` is seldom the project's own `get`.
    if len({(each.file.path, each.function.scope) for each in methods}) > 1:
        return []
    return [
        each
        for each in methods
        if each.file.path == path
        or each.function.scope[-1] in imported
        or _SEVERAL_WORDS.search(call.name)
    ]
