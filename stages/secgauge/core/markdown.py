"""Markdown tables that also read well as plain text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Control characters and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
# What a git host makes a mention, a reference or a link of, unless an unseen character follows.
_LINKING = re.compile(
    r"@|[#!](?=\d)|:(?=//)|\bwww(?=\.)|\bgh-(?=\d)|(?<!\w):(?=[\w+-]+:)", re.IGNORECASE
)


def printable(text: str) -> str:
    """`text` with nothing that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def escape(text: str) -> str:
    """`text` as Markdown that shows it and does nothing else, not even mention someone."""
    return _LINKING.sub("\\g<0>\u2060", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def show(value: object) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
        case list():
            return ", ".join(map(show, value))
    return str(value)


def some(names: Sequence[str], private: bool = False, most: int = 10) -> str:
    """The first of these, or only their number if they are private cases."""
    if private:
        return f"{len(names)} private cases"
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:120] for name in names[:most]) + more


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def render(self, protect: Callable[[str], str] = escape) -> str:
        head, *body = [[protect(show(cell)) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(head, *body, strict=True)]
        lines = (head, ["-" * width for width in widths], *body)
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
