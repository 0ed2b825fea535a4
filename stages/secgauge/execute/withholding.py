"""Taking out of a project's code whatever would tell an auditor the answers."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

# Source code is never taken out, whatever its name.
_MARKDOWN = {".markdown", ".md", ".mdx", "readme"}
DOCUMENTS = _MARKDOWN | {
    *("", ".adoc", ".csv", ".doc", ".docx", ".html", ".json", ".log", ".rst", ".toml", ".tsv"),
    *(".txt", ".xlsx", ".xml", ".yaml", ".yml", ".zip"),
}
_ALWAYS = {".jsonl", ".pdf", ".sarif"}
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# A package named `audit` must still build.
_MANIFESTS = {"Cargo.toml", "Makefile", "Move.toml", "Scarb.toml", "foundry.toml", "package.json"}
_TELLING_NAME = re.compile(
    r"(?<![a-z])(audit(s|ed|reports?)?|findings?|reports?|known.?(issues?|bugs?)|vulnerabilit(y|ies)"
    r"|security.?reviews?|4naly3er|slither(?!\.config)|aderyn)(?![a-z])"
)
# An agent would load these, and run their hooks and plugins with the user's rights.
_AGENTS_OWN = {".claude", ".mcp.json", ".opencode", ".vigilo", "opencode.json", "opencode.jsonc"}
_TELLING_HEADING = re.compile(
    r"known.{0,20}(issues|bugs|vulnerabilit|risks)|findings|acceptable risks"
    r"|(previous|prior|past|earlier).{0,20}(audit|review)|audit reports?|\baudits\b",
    re.IGNORECASE,
)
_HEADING = re.compile(r" {0,3}(?:(#{1,6})\s|(?:\*\*|__).*(?:\*\*|__):?\s*$)")
_UNDERLINE = re.compile(rb" {0,3}(=+|-+)\s*$")


def is_withheld(name: str, patterns: Sequence[str], documents: Collection[str]) -> bool:
    """`documents` are the suffixes of the files that go if their path has a telling name."""
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    may_tell = suffix in documents and path.name not in _MANIFESTS
    return bool(
        suffix in _ALWAYS
        or (may_tell and _TELLING_NAME.search(_HUMP.sub(" ", name).lower()))
        or _AGENTS_OWN.intersection(path.parts)
        or any(fnmatchcase(name, pattern) for pattern in patterns)
    )


def withhold(
    code: Path, patterns: Sequence[str], documents: Collection[str] = DOCUMENTS
) -> list[str]:
    """The files that were removed or shortened."""
    touched = []
    for path in sorted(each for each in code.rglob("*") if each.is_file()):
        inside = path.relative_to(code)
        name, suffix = inside.as_posix(), inside.suffix.lower()
        if is_withheld(name, patterns, documents):
            path.unlink()
        elif (suffix or inside.name.lower()) not in _MARKDOWN or not _shorten(path):
            continue
        touched.append(name)
    for folder in sorted(code.rglob("*"), reverse=True):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    return touched


def _shorten(path: Path) -> bool:
    """Drop each Markdown section, with those below it, whose heading tells of known flaws."""
    lines = path.read_bytes().splitlines(keepends=True)
    kept, dropping, fenced = [], 0, False
    for line, following in zip(lines, [*lines[1:], b""], strict=False):
        text = line.decode(errors="replace")
        fenced ^= text.lstrip().startswith("```")
        level = 0 if fenced else _level(text, following)
        # A bold line may be an entry in a list of known issues, so it ends nothing.
        if level and (not dropping or level <= min(dropping, 6)):
            dropping = level if _TELLING_HEADING.search(text) else 0
        if not dropping:
            kept.append(line)
    if len(kept) < len(lines):
        path.write_bytes(b"".join(kept))
    return len(kept) < len(lines)


def _level(line: str, following: bytes) -> int:
    """Of a heading, or else 0. A line in bold counts as the lowest."""
    if heading := _HEADING.match(line):
        return len(heading[1]) if heading[1] else 7
    underline = line.strip() and _UNDERLINE.match(following)
    return 0 if not underline else 1 if b"=" in following else 2
