"""Source files as they were at some commit, parsed no more often than their content requires."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from secgauge.mining.cache import Cache
from secgauge.mining.exclusions import is_generated
from secgauge.mining.languages import Language, language_of
from secgauge.mining.parsing import Function, Piece, parse
from secgauge.mining.repository import Missing, Repository, TooLarge
from secgauge.mining.summary import Reason

_BYTES_KEPT = 32 << 20


@dataclass(eq=False)
class SourceFile:
    path: str
    language: Language
    texts: list[bytes]
    """The text of each of its pieces."""
    _parsed: Cache[Piece]

    def piece(self, text: bytes) -> Piece:
        key = self.language, text
        return self._parsed.get(key) or self._parsed.add(key, parse(self.language, text), len(text))

    def functions(self, unless_in: frozenset[bytes] = frozenset()) -> Iterator["Located"]:
        """Its functions, except for those of the given pieces, which are then never parsed."""
        line = 1
        for text in self.texts:
            for function in () if text in unless_in else self.piece(text).functions:
                yield Located(self.path, line + text.count(b"\n", 0, function.start), function)
            line += text.count(b"\n")

    @cached_property
    def pieces(self) -> list[Piece]:
        pieces = [self.piece(text) for text in self.texts]
        # Versions of a file then share the memory of the pieces that they have in common.
        self.texts = [piece.text for piece in pieces]
        return pieces

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.texts))

    @cached_property
    def names(self) -> frozenset[str]:
        """The names that it defines or calls."""
        return frozenset().union(*(piece.names for piece in self.pieces))

    @cached_property
    def imported_words(self) -> frozenset[str]:
        texts = (piece.text[start:end] for piece in self.pieces for start, end in piece.imports)
        return frozenset(re.findall(r"\w+|\*", b" ".join(texts).decode(errors="replace")))


@dataclass(frozen=True)
class Located:
    """A function, with the file and line where it starts."""

    path: str
    line: int
    function: Function

    def __str__(self) -> str:
        return f"{self.path}: {self.function.full_name}"


class Sources:
    """Reads the source files of any repository, and remembers the latest ones."""

    def __init__(self) -> None:
        self._files: Cache[SourceFile | Reason] = Cache(_BYTES_KEPT)
        self._pieces: Cache[Piece] = Cache(_BYTES_KEPT)

    def read(self, repository: Repository, path: str, blob: str) -> SourceFile | Reason:
        """The file, or the reason why it is not mined. `path` must have a language's suffix."""
        key = repository.path, path, blob
        if known := self._files.get(key):
            return known
        file = self._read(repository, path, blob)
        return self._files.add(key, file, 1000 + (file.size if isinstance(file, SourceFile) else 0))

    def _read(self, repository: Repository, path: str, blob: str) -> SourceFile | Reason:
        try:
            content = repository.text(blob)
        except Missing:
            return Reason.MISSING_FILE
        except TooLarge:
            return Reason.HUGE
        if b"\0" in content:
            return Reason.BINARY
        if is_generated(content):
            return Reason.GENERATED
        language = language_of(path, content)
        assert language
        return SourceFile(path, language, language.split(content), self._pieces)
