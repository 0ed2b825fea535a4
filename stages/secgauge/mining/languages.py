"""The languages that can be mined: each is a tree-sitter grammar and a query file."""

import re
import tomllib
import warnings
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from importlib.resources import files
from posixpath import splitext

import tree_sitter


@dataclass(eq=False)
class Language:
    """One entry of languages.toml. Its query files mark the code with these captures:

    - `@function`, with its `@name` or C `@declarator`, and the `@owner` of a method that stands
      outside its type. A function with no name counts only outside every other function.
    - `@scope`, with its `@name`: a class or the like.
    - `@call`, the name that is called, with its `@receiver` if it has one.
    - `@private`, a function that other files cannot call, and `@test`, tests among other code.
    - `@import`, `@comment` and `@docstring`.
    """

    name: str
    """As the pairs track calls it."""
    grammar: str
    """The module and its function that returns the grammar."""
    suffixes: list[str]
    queries: list[str]
    family: str
    """Languages of one family can call each other."""
    takes_over: dict[str, str] = field(default_factory=dict)
    """Another language's suffixes, each with a pattern that shows a file to be in this one."""
    piece: str | None = None
    """Matches a run of whole top-level definitions, which can be parsed alone. It saves parsing
    what a commit left unchanged. Without it, a file is one piece."""
    empty_item: str = ""
    """A definition of nothing, which takes the place of a `@test` in a project's files."""
    macros: bool = False
    """Whether the C preprocessor can make correct code fail to parse."""
    implicit_this: bool = False
    """Whether `f()` can call a method."""
    imports_by_name: bool = False
    """Whether `f()` reaches another file only if an import names `f`."""

    @cached_property
    def _grammar(self) -> tree_sitter.Language:
        module, function = self.grammar.split(".")
        with warnings.catch_warnings():
            # Solidity's package hands over its grammar in an older way, which still works.
            warnings.simplefilter("ignore", DeprecationWarning)
            return tree_sitter.Language(getattr(import_module(module), function)())

    @cached_property
    def parser(self) -> tree_sitter.Parser:
        return tree_sitter.Parser(self._grammar)

    @cached_property
    def query(self) -> tree_sitter.Query:
        folder = files(__package__) / "queries"
        texts = [(folder / f"{name}.scm").read_text("utf-8") for name in self.queries]
        return tree_sitter.Query(self._grammar, "\n".join(texts))

    def split(self, content: bytes) -> list[bytes]:
        """The file's pieces, which together are the whole file."""
        return re.findall(self.piece.encode(), content) if self.piece else [content]


@cache
def _languages() -> list[Language]:
    table = tomllib.loads((files(__package__) / "languages.toml").read_text("utf-8"))
    return [
        Language(**{"name": key, "queries": [key], "family": key} | entry)
        for key, entry in table.items()
    ]


@cache
def _by_suffix() -> dict[str, Language]:
    return {suffix: language for language in _languages() for suffix in language.suffixes}


def language_of(path: str, content: bytes = b"") -> Language | None:
    suffix = splitext(path)[1]
    for language in _languages() if content else ():
        if suffix in language.takes_over and re.search(
            language.takes_over[suffix].encode(), content
        ):
            return language
    return _by_suffix().get(suffix)
