"""Comparing two versions of a function as code, apart from comments and formatting."""

import re
from collections import Counter
from collections.abc import Mapping

from tree_sitter import Node

from secgauge.mining.parsing import Function, syntax_tree

_WORD = re.compile(rb"\w+")
_TOKEN = re.compile(rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S""")
_BLOCKS = {"block", "compound_statement", "statement_block"}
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
    # Nearly all changes show here, which saves walking the trees.
    if old.translate(None, _LAYOUT) != new.translate(None, _LAYOUT):
        return False
    trees = _Tree(before), _Tree(after)
    if any(tree.top.has_error for tree in trees):
        # Without a tree to trust, only white space outside strings is taken for formatting.
        return _TOKEN.findall(old) == _TOKEN.findall(new)
    waiting = [(trees[0].top, trees[1].top)]
    while waiting:
        one, other = waiting.pop()
        texts = renamed(one.text or b""), other.text or b""
        if one.type in _QUOTES and other.type in _QUOTES:
            if texts[0].replace(b"'", b'"') != texts[1].replace(b"'", b'"'):
                return False
        elif one.type != other.type:
            return False
        elif texts[0] != texts[1]:
            parts = trees[0].parts(one), trees[1].parts(other)
            fields = [[field for field, _ in each] for each in parts]
            if _is_leaf(one) or _is_leaf(other) or fields[0] != fields[1]:
                return False
            waiting += [(a, b) for (_, a), (_, b) in zip(*parts, strict=True)]
    return True


def _is_leaf(node: Node) -> bool:
    """The text of a string is compared whole, since its children are only its escapes."""
    return not node.child_count or node.type.endswith("content")


class _Tree:
    """A function's syntax tree, without what a formatter may add or take away."""

    def __init__(self, function: Function) -> None:
        root = syntax_tree(function.piece.language, function.piece.text)
        self.top = root.descendant_for_byte_range(function.start, function.end) or root
        self._skipped = set(_skipped(function))

    def parts(self, node: Node) -> list[tuple[str | None, Node]]:
        """Its children, each after its field, which alone tells `for (a;;)` from `for (;a;)`."""
        return [
            (node.field_name_for_child(index), self._unwrapped(child, node))
            for index, child in enumerate(node.children)
            if self._counts(child)
        ]

    def _counts(self, node: Node) -> bool:
        is_skipped = node.byte_range in self._skipped and node.type != "block"
        return not is_skipped and node.type not in _PUNCTUATION

    def _unwrapped(self, node: Node, parent: Node) -> Node:
        """Without the brackets around one expression, or the braces around a one-line body."""
        is_body = parent.type.endswith(("_statement", "_clause")) and parent.type not in _BLOCKS
        while node.type == "parenthesized_expression" or (is_body and node.type in _BLOCKS):
            inside = [child for child in node.named_children if self._counts(child)]
            if len(inside) != 1:
                break
            node, is_body = inside[0], False
        return node
