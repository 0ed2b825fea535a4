"""Comparing two versions of a function as code, apart from comments and formatting."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from secgauge.mining.parsing import Function

_WORD = re.compile(rb"\w+")
_LAYOUT = b" \t\n\f\\,;(){}\"'"
_PUNCTUATION = {",", ";", "(", ")", "line_continuation"}
_QUOTES = {'"', "'", "string_start", "string_end"}


def _skipped(function: Function) -> list[tuple[int, int]]:
    """Its comments and its inner functions, whose changes are their own."""
    spans = [(each.start, each.end) for each in function.comments]
    return sorted(spans + [(each.start, each.end) for each in function.inner])


def own_code(function: Function) -> bytes:
    parts, position = [], function.start
    for start, end in _skipped(function):
        parts.append(function.piece.text[position:start])
        position = max(position, end)
    return b" ".join([*parts, function.piece.text[position : function.end]])


def words(function: Function) -> Counter[bytes]:
    return Counter(_WORD.findall(own_code(function)))


def similarity(one: Counter[bytes], other: Counter[bytes]) -> float:
    """The share of their words that two functions have in common, from 0 to 1."""
    return 2 * (one & other).total() / (one.total() + other.total() or 1)


def same_code(before: Function, after: Function, renames: Mapping[bytes, bytes]) -> bool:
    """Whether both have the same syntax tree, once `renames` are made in the first."""

    def renamed(text: bytes) -> bytes:
        return _WORD.sub(lambda word: renames.get(word[0], word[0]), text) if renames else text

    old, new = renamed(own_code(before)), own_code(after)
    if old == new:
        return True
    # Nearly all changes show here, which saves parsing again.
    if old.translate(None, _LAYOUT) != new.translate(None, _LAYOUT):
        return False
    return [renamed(token) for token in _tokens(before)] == list(_tokens(after))


def _tokens(function: Function) -> Iterator[bytes]:
    """Its syntax tree as a sequence, without what a formatter may add or take away."""
    text, skipped = function.piece.text, set(_skipped(function))
    root = function.piece.language.parser.parse(text).root_node
    top = root.descendant_for_byte_range(function.start, function.end) or root
    if top.has_error:
        # Without a tree to trust, only white space outside strings is taken for formatting.
        yield from re.findall(
            rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S""", own_code(function)
        )
        return
    waiting: list[Node | bytes] = [top]
    while waiting:
        node = waiting.pop()
        if isinstance(node, bytes):
            yield node
        elif node.type in _PUNCTUATION or (node.byte_range in skipped and node.type != "block"):
            continue
        elif node.type in _QUOTES:
            yield text[node.start_byte : node.end_byte].replace(b"'", b'"')
        elif not node.child_count or node.type.endswith("content"):
            yield text[node.start_byte : node.end_byte]
        elif node.type == "parenthesized_expression":
            waiting += reversed(node.children)
        else:
            yield b"<" + node.type.encode()
            waiting.append(b">")
            for index, child in reversed(list(enumerate(node.children))):
                waiting.append(child)
                # Only the field tells `for (a;;)` from `for (;a;)`.
                if child.is_named and (field := node.field_name_for_child(index)):
                    waiting.append(b"<" + field.encode())
