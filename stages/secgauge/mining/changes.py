"""Finding the functions that a commit changed, even if it moved or renamed them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache

from secgauge.mining.comparing import same_code, similarity, words
from secgauge.mining.exclusions import Exclusions
from secgauge.mining.parsing import ANONYMOUS
from secgauge.mining.repository import ChangedFile, Commit, Repository
from secgauge.mining.sources import Located, SourceFile, Sources
from secgauge.mining.summary import Reason

_MAY_HIDE_A_CHANGE = {
    Reason.BINARY,
    Reason.HUGE,
    Reason.MISSING_FILE,
    Reason.OTHER_LANGUAGE,
    Reason.UNPARSED,
    Reason.REMOVED,
}
_MOST_COMPARISONS = 40_000

Match = tuple[Located, Located]
Key = Callable[[Located], Hashable]


def _name(each: Located) -> Hashable:
    # Two functions with no name do not have the same name.
    return each if each.function.name == ANONYMOUS else each.function.full_name


# Each round matches what the earlier ones left: functions with the same key, the most similar
# first, down to the given similarity. So overloads find their own counterparts.
_ROUNDS: list[tuple[Key, float]] = [
    (lambda each: (each.path, each.function.full_name, each.function.text), 0),
    (lambda each: (each.path, _name(each), each.function.text.partition(b")")[0]), 0),
    (lambda each: (each.function.full_name, each.function.text), 0),
    (lambda each: (each.path, _name(each)), 0),
    (lambda each: (each.function.piece.language.family, each.function.name), 0.5),
    (lambda each: each.path, 0.6),
    (lambda each: each.function.piece.language.family, 0.75),
]


@dataclass
class Changes:
    changed: list[Match] = field(default_factory=list)
    """Each function whose code changed, before and after."""
    left_out: list[tuple[Reason, str]] = field(default_factory=list)
    files: dict[str, ChangedFile] = field(default_factory=dict)

    @property
    def unseen(self) -> list[str]:
        """The changed code that gave no pair, and where the flaw could be."""
        return [name for reason, name in self.left_out if reason in _MAY_HIDE_A_CHANGE]


def find_changes(
    repository: Repository, parent: Commit, commit: Commit, sources: Sources, rules: Exclusions
) -> Changes:
    changes = Changes()
    old: list[Located] = []
    new: list[Located] = []
    unparsed = set()
    for file in repository.changed_files(parent.tree, commit.tree):
        versions = rules.reason(file.path) or _read(repository, file, sources)
        if isinstance(versions, Reason):
            changes.left_out.append((versions, file.path))
            continue
        changes.files[file.path] = file
        texts = [frozenset(each.texts if each else ()) for each in versions]
        unchanged = texts[0] & texts[1]
        errors = [_errors(each, unchanged) for each in versions]
        if errors[0] != errors[1]:
            unparsed.add(file.path)
        for functions, version in zip((old, new), versions, strict=True):
            functions += version.functions(unless_in=unchanged) if version else ()
    matches = _match(old, new)
    renames = {
        before.function.name.encode(): after.function.name.encode()
        for before, after in matches
        if before.function.name != after.function.name
    }
    for before, after in matches:
        if (before.path, before.function.text) == (after.path, after.function.text):
            continue
        if before.function.is_broken or after.function.is_broken:
            unparsed.add(before.path if before.function.is_broken else after.path)
        elif reason := _reason(before, after, renames):
            if not _only_inner_functions_differ(before, after):
                changes.left_out.append((reason, str(before)))
        else:
            changes.changed.append((before, after))
    for reason, functions in ((Reason.REMOVED, old), (Reason.ADDED, new)):
        for each in functions:
            why = Reason.TEST_FUNCTION if each.function.is_test else reason
            changes.left_out.append((why, str(each)))
    changes.left_out += [(Reason.UNPARSED, path) for path in sorted(unparsed)]
    changes.changed.sort(key=lambda match: (match[0].path, match[0].line))
    return changes


def _read(
    repository: Repository, file: ChangedFile, sources: Sources
) -> list[SourceFile | None] | Reason:
    versions: list[SourceFile | None] = []
    for blob in (file.before, file.after):
        version = sources.read(repository, file.path, blob) if blob else None
        if isinstance(version, Reason):
            return version
        versions.append(version)
    return versions


def _errors(file: SourceFile | None, unchanged: frozenset[bytes]) -> set[bytes]:
    """What does not parse in the pieces that changed."""
    if file is None:
        return set()
    pieces = (file.piece(text) for text in file.texts if text not in unchanged)
    return {error for piece in pieces for error in piece.errors}


def _reason(before: Located, after: Located, renames: dict[bytes, bytes]) -> Reason | None:
    """Why two versions with different text or places make no pair; None if they make one."""
    if before.function.is_test or after.function.is_test:
        return Reason.TEST_FUNCTION
    if same_code(before.function, after.function, {}):
        return Reason.COSMETIC if before.path == after.path else Reason.MOVED
    if renames and same_code(before.function, after.function, renames):
        return Reason.MOVED
    return None


def _only_inner_functions_differ(before: Located, after: Located) -> bool:
    """Then those are counted, and the function that holds them is not."""
    inner = [[each.text for each in side.function.inner] for side in (before, after)]
    return inner[0] != inner[1]


def _match(old: list[Located], new: list[Located]) -> list[Match]:
    """Pair up the two lists' functions, and leave in the lists those with no counterpart."""
    matches: list[Match] = []
    words_of = cache(lambda each: words(each.function))
    for key, least in _ROUNDS:
        groups: dict[Hashable, tuple[list[Located], list[Located]]] = defaultdict(lambda: ([], []))
        for side, functions in enumerate((old, new)):
            for each in functions:
                groups[key(each)][side].append(each)
        found = [each for group in groups.values() for each in _best(*group, least, words_of)]
        for side, functions in enumerate((old, new)):
            taken = {match[side] for match in found}
            functions[:] = [each for each in functions if each not in taken]
        matches += found
    return matches


def _best(
    old: list[Located],
    new: list[Located],
    least: float,
    words_of: Callable[[Located], Counter[bytes]],
) -> Iterator[Match]:
    if len(old) == len(new) == 1 and not least:
        yield old[0], new[0]
        return
    # A rewrite of hundreds of functions is counted as removals and additions.
    if len(old) * len(new) > _MOST_COMPARISONS:
        return
    scored = [
        (similarity(words_of(one), words_of(other)), one, other) for one in old for other in new
    ]
    taken_old, taken_new = set(), set()
    for score, one, other in sorted(scored, key=lambda each: -each[0]):
        if score >= least and one not in taken_old and other not in taken_new:
            taken_old.add(one)
            taken_new.add(other)
            yield one, other
