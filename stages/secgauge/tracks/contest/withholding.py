"""Taking out of a contest's code whatever would tell an auditor the answers."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

# Source code is never taken out, whatever its name.
_MARKDOWN = {".markdown", ".md", ".mdx", "readme"}
_DOCUMENTS = _MARKDOWN | {
    "",
    *[".adoc", ".csv", ".docx", ".html", ".json", ".log", ".rst", ".txt", ".xlsx", ".zip"],
}
_ALWAYS = {".pdf", ".sarif"}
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
_HEADING = re.compile(r" {0,3}(#{1,6})\s")


def withhold(code: Path, patterns: Sequence[str]) -> list[str]:
    """The files that were removed or shortened."""
    touched = []
    for path in sorted(each for each in code.rglob("*") if each.is_file()):
        inside = path.relative_to(code)
        name, suffix = inside.as_posix(), inside.suffix.lower()
        if (
            suffix in _ALWAYS
            or (suffix in _DOCUMENTS and _TELLING_NAME.search(name.lower()))
            or _AGENTS_OWN.intersection(inside.parts)
            or any(fnmatchcase(name, pattern) for pattern in patterns)
        ):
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
    for line in lines:
        text = line.decode(errors="replace")
        fenced ^= text.lstrip().startswith("```")
        if not fenced and (heading := _HEADING.match(text)):
            level = len(heading[1])
            if not dropping or level <= dropping:
                dropping = level if _TELLING_HEADING.search(text) else 0
        if not dropping:
            kept.append(line)
    if len(kept) < len(lines):
        path.write_bytes(b"".join(kept))
    return len(kept) < len(lines)
