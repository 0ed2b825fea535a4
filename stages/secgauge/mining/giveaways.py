"""A function's source as a system sees it, with nothing that tells which side of a fix it is."""

import re
from collections.abc import Collection, Iterable

from secgauge.mining.macros import comment_ranges
from secgauge.mining.parsing import Comment, Function, Piece

_ADVISORY_ID = re.compile(
    r"(?i)(?<![a-z])(?:(?:CVE|PYSEC|RUSTSEC|OSV|GO)[-_ ]?(?:19|20)\d\d[-_]?\d{2,}"
    r"|GHSA(?:[-_][0-9a-z]{4}){3}|CWE[-_]\d+)"
)
_TELLING_WORDS = re.compile(
    r"(?i)\b(?:cve|cwe|ghsa|vuln\w*|secur\w*|insecure|unsafe|exploit\w*|attack\w*|inject\w*|xss"
    r"|csrf|fix\w*|patch\w*|bug\w*|flaw\w*|todo|xxx|hack|nosec|nosemgrep|nosonar|noqa|nolint)\b"
)
_DIRECTIVE = re.compile(rb"#!/[\w/. -]+$|//go:[a-z]+ |# (-\*- )?coding[:=] ?[\w-]+( -\*-)?$")
_GAP = b"\0"


def shared_comments(before: Function, after: Function) -> set[bytes]:
    """The comments that may stay: those that both sides have, and that hint at no flaw or fix."""
    old, new = (
        [side.piece.text[each.start : each.end] for each in side.comments]
        for side in (before, after)
    )
    return {text for text in old if old.count(text) == new.count(text) and not _tells(text)}


def _tells(comment: bytes) -> bool:
    text = comment.decode(errors="replace")
    return bool(_TELLING_WORDS.search(text) or _ADVISORY_ID.search(text))


def source_of(function: Function, kept_comments: Collection[bytes] = ()) -> str:
    """The function with its indentation, and with no comments but those given."""
    text = function.piece.text
    indent = text[function.start - function.column : function.start]
    start = function.start if indent.strip() else function.start - len(indent)
    removed = [
        each for each in function.comments if text[each.start : each.end] not in kept_comments
    ]
    return _without(text, start, function.end, removed)


def bare_code(piece: Piece) -> bytes:
    """The piece without its comments and tests. Every other line keeps its number."""
    text, language = piece.text, piece.language
    comments = piece.comments
    if language.macros:
        comments = [Comment(*each, b"") for each in comment_ranges(text)]
    removed = [each for each in comments if not _DIRECTIVE.match(text[each.start : each.end])]
    removed += [Comment(*each, language.empty_item.encode()) for each in piece.tests]
    # A comment in a macro must not end the macro.
    line_end = rb"\\?\n" if language.macros else rb"\n"
    parts, start = [], 0
    for each in sorted(removed):
        if each.start >= start:
            line_ends = re.findall(line_end, text[each.start : each.end])
            parts += [text[start : each.start], each.stand_in or _GAP, *line_ends]
            start = each.end
    code = re.sub(rb"(?m)(?<![ \t\0])[ \t]*+\0[ \t\0]*+$", b"", b"".join([*parts, text[start:]]))
    readable = code.replace(_GAP, b" ").decode(errors="surrogateescape")
    return hide_advisory_ids(readable).encode(errors="surrogateescape")


def imports_of(piece: Piece) -> list[str]:
    return [
        _without(
            piece.text, start, end, (each for each in piece.comments if start <= each.start < end)
        ).strip()
        for start, end in piece.imports
    ]


def _without(text: bytes, start: int, end: int, comments: Iterable[Comment]) -> str:
    """A part of `text`, with no blank line or trailing space to show where a comment was."""
    parts = []
    for comment in comments:
        parts += [text[start : comment.start], comment.stand_in or _GAP]
        # Some grammars count the end of the line as part of the comment.
        start = comment.end - text.endswith(b"\n", 0, comment.end)
    lines = []
    for line in b"".join([*parts, text[start:end]]).split(b"\n"):
        if _GAP not in line:
            lines.append(line)
        elif code := re.sub(rb"(?<=\S) *\0 *", b" ", line).replace(_GAP, b"").rstrip():
            lines.append(code)
    return hide_advisory_ids(b"\n".join(lines).decode(errors="replace"))


def hide_advisory_ids(code: str) -> str:
    """An id in a string or a name is replaced by a word that is valid in both."""
    return _ADVISORY_ID.sub("note", code)
