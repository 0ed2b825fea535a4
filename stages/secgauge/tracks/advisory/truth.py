"""Deriving the labels that an advisory does not state."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, get_args

Action = Literal["patch", "minor", "major"]
ACTIONS: tuple[Action, ...] = get_args(Action)

_RELEASE = re.compile(r"(?:\d+:)?[vV]?(\d{1,18}(?:\.\d{1,18})*)")
_VERSION_CLASSES = {
    "pypi": "PypiVersion",
    "maven": "MavenVersion",
    "nuget": "NugetVersion",
    "rubygems": "RubygemsVersion",
    "packagist": "ComposerVersion",
    "go": "GolangVersion",
    "alpine": "AlpineLinuxVersion",
    **dict.fromkeys(("debian", "ubuntu"), "DebianVersion"),
    **dict.fromkeys(("almalinux", "red hat", "rocky linux", "suse", "opensuse"), "RpmVersion"),
}


def release(version: str) -> tuple[int, ...]:
    """A version's leading numbers, without its epoch. Empty for a commit or a code name."""
    found = None if re.fullmatch(r"[0-9a-f]{40}", version) else _RELEASE.match(version)
    return tuple(map(int, found[1].split("."))) if found else ()


def shape(version: str) -> Action | None:
    numbers = release(version)
    if not numbers:
        return None
    return "patch" if any(numbers[2:]) else "minor" if any(numbers[1:]) else "major"


def distance(installed: str, fix: str) -> Action | None:
    old, new = release(installed), release(fix)
    if not old or not new:
        return None
    changed = [a != b for a, b in zip_longest((*old, 0), (*new, 0), fillvalue=0)]
    return "major" if changed[0] else "minor" if changed[1] else "patch"


def action(fixed: Sequence[str], installed: str | None, ecosystem: str | None) -> Action | None:
    """The distance to the nearest fix or, with no installed version, the fixes' common shape."""
    if installed is None:
        shapes = set(map(shape, fixed))
        return shapes.pop() if len(shapes) == 1 else None
    from univers import versions

    name = _VERSION_CLASSES.get((ecosystem or "").lower())
    # RPM's order takes any dotted version, which SemVer's does not.
    plain = all(len(release(version)) <= 3 for version in (installed, *fixed))
    version = getattr(versions, name or ("SemverVersion" if plain else "RpmVersion"))
    later = [fix for fix in fixed if version(fix) > version(installed)]
    return distance(installed, min(later, key=version)) if later else None


def cvss_rating(vectors: Sequence[str]) -> str | None:
    """The highest rating among the vectors of the newest CVSS version, 4 or 3, that is given."""
    from cvss import CVSS3, CVSS4, CVSSError

    for prefix, parse in (("CVSS:4", CVSS4), ("CVSS:3", CVSS3)):
        try:
            scores = [parse(v.rstrip("/")).base_score for v in vectors if v.startswith(prefix)]
        except CVSSError as error:
            raise ValueError(f"bad CVSS vector ({error})") from None
        if scores:
            top = max(scores)
            return (
                "critical" if top >= 9 else "high" if top >= 7 else "medium" if top >= 4 else "low"
            )
    return None
