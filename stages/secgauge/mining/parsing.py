"""Finding the functions, calls, imports and comments in a piece of a source file."""

import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from secgauge.mining.cache import Cache
from secgauge.mining.languages import Language
from secgauge.mining.macros import outlines_only, without_export_macros

ANONYMOUS = "<anonymous>"
UNKNOWN_RECEIVER = "?"

_TYPE_ARGUMENTS = re.compile(r"(?<!operator)(?<!operator<)[<\[].*[>\]]", re.DOTALL)
_NAME_SEPARATOR = re.compile(r"::|\.")
_DEFINING_MACRO = re.compile(r"[A-Z_][A-Z_0-9]+\(\w+(, ?\w+)*\)(?=\s*\{)")
_KEYWORDS_THAT_MACROS_MAKE_NAMES = {"if", "for", "while", "switch"}

# A tree takes about thirty times the memory of its text.
_trees: Cache[Node] = Cache(2 << 20)

Captures = dict[str, list[Node]]


class Call(NamedTuple):
    name: str
    receiver: str
    """The last word before the name, as `b` in `a.b.f()`; empty for a plain call."""


class Comment(NamedTuple):
    start: int
    end: int
    stand_in: bytes
    """What must take its place for the code to parse, if it is removed."""


@dataclass(eq=False, slots=True)
class Function:
    piece: "Piece"
    start: int
    end: int
    name: str
    scope: tuple[str, ...]
    """The classes and functions that it stands in, outermost first."""
    is_method: bool
    is_private: bool
    is_test: bool
    is_broken: bool
    calls: tuple[Call, ...] = ()
    inner: tuple["Function", ...] = ()

    @property
    def full_name(self) -> str:
        return ".".join([*self.scope, self.name])

    @property
    def text(self) -> bytes:
        return self.piece.text[self.start : self.end]

    @property
    def column(self) -> int:
        return self.start - self.piece.text.rfind(b"\n", 0, self.start) - 1

    @property
    def comments(self) -> list[Comment]:
        comments = self.piece.comments
        return comments[bisect_left(comments, (self.start,)) : bisect_left(comments, (self.end,))]


@dataclass(eq=False, slots=True)
class Piece:
    """Whole top-level definitions. Offsets count bytes from the start of the piece."""

    language: Language
    text: bytes
    functions: list[Function] = field(default_factory=list)
    imports: list[tuple[int, int]] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    tests: list[tuple[int, int]] = field(default_factory=list)
    errors: list[bytes] = field(default_factory=list)
    """The lines that do not parse."""
    names: frozenset[str] = frozenset()
    """The names that it defines or calls."""


def syntax_tree(language: Language, text: bytes) -> Node:
    """The latest trees are kept, because comparing two functions may need them again."""
    if known := _trees.get((language, text)):
        return known
    root = language.parser.parse(without_export_macros(text) if language.macros else text).root_node
    return _trees.add((language, text), root, len(text))


def parse(language: Language, text: bytes) -> Piece:
    piece = Piece(language, text)
    root = syntax_tree(language, text)
    found = definitions = _matches(language, root)
    if root.has_error and language.macros:
        root = language.parser.parse(outlines_only(text)).root_node
        definitions = _matches(language, root)
    piece.errors = list(_errors(root, text))
    piece.tests = [each["test"][0].byte_range for each in definitions["test"]]
    piece.functions = _functions(piece, definitions)
    piece.comments = _comments(found)
    _add_calls(piece, found["call"])
    for node in (each["import"][0] for each in found["import"]):
        if not any(each.start <= node.start_byte < each.end for each in piece.functions):
            piece.imports.append(node.byte_range)
    called = (call.name for function in piece.functions for call in function.calls)
    piece.names = frozenset([*called, *(function.name for function in piece.functions)])
    return piece


def _matches(language: Language, root: Node) -> dict[str, list[Captures]]:
    """The query's matches, listed under each capture that they have."""
    found = defaultdict(list)
    for _, captures in QueryCursor(language.query).matches(root):
        for name in captures:
            found[name].append(captures)
    return found


def _errors(root: Node, text: bytes) -> Iterator[bytes]:
    waiting = [root] if root.has_error else []
    while waiting:
        node = waiting.pop()
        faulty = [child for child in node.children if child.has_error]
        if node.is_error or not faulty:
            start = text.rfind(b"\n", 0, node.start_byte) + 1
            yield text[start : node.end_byte]
        else:
            waiting += faulty


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _name_parts(captures: Captures) -> list[str]:
    """A definition's name after its qualifiers, as `A` and `f` for `A<T>::f`; none if nameless."""
    written = [_text(node) for key in ("owner", "name") for node in captures.get(key, ())]
    written += map(_declared_name, captures.get("declarator", ()))
    plain = (_TYPE_ARGUMENTS.sub("", text).lstrip("*&").strip("'\"") or text for text in written)
    parts = [part.strip() for text in plain for part in _NAME_SEPARATOR.split(text)]
    qualifiers = [part for part in parts[:-1] if part not in ("", "prototype", "this")]
    return qualifiers + parts[-1:]


def _declared_name(node: Node) -> str:
    """The name inside a C declarator, however many pointers and brackets surround it."""
    # `PHP_FUNCTION(name)` defines a function that only the macro's arguments tell from others.
    if node.parent and (macro := _DEFINING_MACRO.match(_text(node.parent))):
        return macro[0]
    while node.type.endswith("declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return _text(node)


def _functions(piece: Piece, found: dict[str, list[Captures]]) -> list[Function]:
    """Every function, in the order of the file, with an inner one after the one that holds it."""
    private = {each["private"][0].end_byte for each in found["private"]}
    definitions = [
        (each[kind][0], kind, _name_parts(each))
        for kind in ("scope", "function")
        for each in found[kind]
    ]
    definitions.sort(key=lambda each: (each[0].start_byte, -each[0].end_byte, not each[2]))
    functions: list[Function] = []
    around: list[tuple[int, tuple[str, ...], Function | None]] = []
    for node, kind, parts in definitions:
        start, end = node.byte_range
        while around and around[-1][0] <= start:
            around.pop()
        scope = around[-1][1] if around else ()
        outer = next((function for _, _, function in reversed(around) if function), None)
        if kind == "scope":
            around.append((end, (*scope, *parts), None))
            continue
        if outer and (not parts or _is_same_function(outer, node, parts[-1])):
            continue
        if parts and parts[-1] in _KEYWORDS_THAT_MACROS_MAKE_NAMES and piece.language.macros:
            continue
        is_method = len(parts) > 1 or bool(around and around[-1][2] is None)
        function = Function(
            piece,
            start,
            end,
            name=parts[-1] if parts else ANONYMOUS,
            scope=(*scope, *parts[:-1]),
            is_method=is_method,
            is_private=end in private and not is_method,
            is_test=any(first <= start < last for first, last in piece.tests),
            is_broken=node.has_error and not piece.language.macros,
        )
        functions.append(function)
        if outer:
            outer.inner += (function,)
        around.append((end, (*scope, *parts), function))
    return functions


def _is_same_function(outer: Function, node: Node, name: str) -> bool:
    """Whether `outer` only wraps `node`, as a decorator, a template or an assignment does."""
    if outer.piece.language.macros and not outer.is_method and node.end_byte < outer.end:
        # What looks like a function inside a C function is a macro with a block, such as a loop.
        return True
    if outer.piece.text[node.end_byte : outer.end].strip(b"; "):
        return False
    parent = node.parent
    for _ in range(2):
        if parent is None or parent.type == "block":
            break
        if parent.byte_range == (outer.start, outer.end):
            return name == outer.name or "expression" in node.type
        parent = parent.parent
    return False


def _comments(found: dict[str, list[Captures]]) -> list[Comment]:
    comments = {Comment(*each["comment"][0].byte_range, b"") for each in found["comment"]}
    for node in (each["docstring"][0] for each in found["docstring"]):
        is_alone = node.parent and all(
            each == node or each.is_extra for each in node.parent.named_children
        )
        comments.add(Comment(*node.byte_range, b'""' if is_alone else b""))
    return sorted(comments)


def _add_calls(piece: Piece, matches: list[Captures]) -> None:
    """Give each call to the innermost function that holds it."""
    calls = sorted((each["call"][0].start_byte, _call(each, piece.text)) for each in matches)
    for function in reversed(piece.functions):
        own = slice(bisect_left(calls, (function.start,)), bisect_left(calls, (function.end,)))
        function.calls = tuple(dict.fromkeys(call for _, call in calls[own]))
        del calls[own]


def _call(captures: Captures, text: bytes) -> Call:
    name = sys.intern(_text(captures["call"][0]))
    if "receiver" not in captures:
        return Call(name, "")
    start, end = captures["receiver"][0].byte_range
    word = re.search(rb"\b(\w+)(?:\(\))?$", text[max(start, end - 64) : end])
    return Call(name, sys.intern(word[1].decode()) if word else UNKNOWN_RECEIVER)
