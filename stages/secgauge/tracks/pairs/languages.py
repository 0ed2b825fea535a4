"""One name for each programming language, and its files' suffixes."""

from pathlib import PurePosixPath

SUFFIXES = {
    "c": (".c", ".h"),
    "cpp": (".cpp", ".cc", ".cxx", ".hpp", ".hh", ".C"),
    "csharp": (".cs",),
    "go": (".go",),
    "java": (".java",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs"),
    "kotlin": (".kt",),
    "php": (".php",),
    "python": (".py",),
    "ruby": (".rb",),
    "rust": (".rs",),
    "scala": (".scala",),
    "solidity": (".sol",),
    "swift": (".swift",),
    "typescript": (".ts", ".tsx"),
    "zig": (".zig",),
}
_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
_SPELLINGS = {"c++": "cpp", "c/c++": "cpp", "c#": "csharp", "c_sharp": "csharp", "golang": "go"}


def language_of(word: str | None, path: str | None) -> str | None:
    """The language that `word` names in lower case, or else the one that the path's suffix does."""
    if word:
        return _SPELLINGS.get(word) or _BY_SUFFIX.get(f".{word}", word)
    return _BY_SUFFIX.get(PurePosixPath(path or "").suffix)
