"""Other people's code as a program gets it: no history, no reports, and no telling path."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from secgauge.execute.trees import Tree, files_under
from secgauge.execute.withholding import withhold


@dataclass(frozen=True)
class Checkout:
    """What was put in a folder."""

    commits: list[str]
    files: list[str]
    withheld: list[str]
    """The files that were left out or shortened."""

    def outside(self, paths: Iterable[str]) -> list[str]:
        """The paths that are of no file here. A tool may give any tail of a path, or more."""
        known = [name.lower().split("/") for name in (*self.files, *self.withheld)]
        tails = {tuple(parts[start:]) for parts in known for start in range(len(parts))}
        whole = set(map(tuple, known))

        def inside(name: str) -> bool:
            path = re.sub(r"[:#]l?\d+.*$", "", unquote(name).lower().replace("\\", "/"))
            parts = tuple(part for part in path.split("/") if part not in ("", ".", ".."))
            return parts in tails or any(parts[start:] in whole for start in range(len(parts)))

        return sorted(name for name in set(paths) if not inside(name))


def check_out(trees: Sequence[Tree], target: Path, patterns: Sequence[str]) -> Checkout:
    """Write the trees, in numbered parts if there are several, and withhold the answers."""
    left_out = []
    for number, tree in enumerate(trees, 1):
        part = f"part-{number}/" if len(trees) > 1 else ""
        left_out += [part + name for name in tree.write(target / part)]
    withheld = sorted([*left_out, *withhold(target, patterns)])
    return Checkout([tree.digest() for tree in trees], files_under(target), withheld)
