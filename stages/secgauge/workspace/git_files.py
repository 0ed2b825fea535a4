"""Adding secgauge's lines to files that the user shares with it, such as .gitignore."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from secgauge.core.git import git

GITIGNORE = Path(".gitignore")

log = logging.getLogger(__name__)


def append_lines(path: Path, lines: Iterable[str]) -> None:
    """Append those of the lines that the file lacks. Its own bytes stay as they are."""
    content = path.read_bytes() if path.exists() else b""
    present = [line.strip() for line in content.splitlines()]
    if lacking := [line.encode() for line in lines if line.encode() not in present]:
        ending = b"\r\n" if b"\r\n" in content else b"\n"
        if content and not content.endswith(b"\n"):
            content += ending
        if b"# secgauge" not in present:
            lacking.insert(0, b"# secgauge")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content + ending.join(lacking) + ending)


def is_ignored(path: Path) -> bool:
    return bool(git("check-ignore", "--", str(path)))


def is_tracked(path: Path) -> bool:
    """Whether git tracks the file, or any file in the folder."""
    return bool(git("ls-files", "--", f":(literal){path}"))


def unignore(paths: Iterable[Path]) -> None:
    """Let git see files of ours that a rule such as `data/` or `*.lock` hides, and no others."""
    for path in filter(is_ignored, paths):
        for place in filter(is_ignored, (*reversed(path.parents[:-1]), path)):
            pattern = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", place.as_posix())
            # Git never looks into an ignored folder, so ignore each thing in it instead.
            contents = [] if place == path else [f"{pattern}/*"]
            append_lines(GITIGNORE, [f"!{pattern}", *contents])
        if is_ignored(path):
            log.warning("git ignores %s; commit it with `git add --force`", path)
