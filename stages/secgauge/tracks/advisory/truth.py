"""Deriving the labels that an advisory does not state."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, get_args

from secgauge.tracks.advisory.ecosystems import ecosystem_of, version_order

Action = Literal["patch", "minor", "major"]
ACTIONS: tuple[Action, ...] = get_args(Action)

_RELEASE = re.compile(r"(?:\d+[:!])?[vV]?(\d{1,18}(?:\.\d{1,18})*)")
_COMMIT = re.compile(r"[0-9a-f]{40}|(?=.*[a-f])[0-9a-f]{7,64}")
_DATE = re.compile(r"(?:19|20)\d\d[-/]\d\d?[-/]\d\d?(?!\d)|\d\d?[-/]\d\d?[-/](?:19|20)\d\d\b")
_GO_PSEUDO_VERSION = re.compile(r"[-.]\d{14}-[0-9a-f]{7,}(\+incompatible)?$")
_NEVER = re.compile(r"9{3,}\b|99\.99\b")


def release(version: str) -> tuple[int, ...]:
    """A version's leading numbers, without its epoch. Empty for a commit, date or code name."""
    found = None if _COMMIT.fullmatch(version) or _DATE.match(version) else _RELEASE.match(version)
    return tuple(map(int, found[1].split("."))) if found else ()


def is_placeholder(version: str, ecosystem: str | None) -> bool:
    """Whether `version` stands where a fixed version should, but names no release."""
    # RustSec writes "anything above 0.4.2" as 0.4.3-0, SemVer's lowest such version.
    bound = version.endswith("-0") and ecosystem_of(ecosystem) in ("crates.io", "Go", "npm")
    return (
        bound
        or not any(release(version))
        or bool(_GO_PSEUDO_VERSION.search(version) or _NEVER.match(version))
    )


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
    real = [fix for fix in fixed if not is_placeholder(fix, ecosystem)]
    if not real:
        return None
    # A placeholder such as 1.2.4-0 still shows that the 1.2 line was fixed. So it gives no action
    # itself, and neither does a release of another shape or a farther one.
    fixes = real + [fix for fix in fixed if any(release(fix)[1:]) and not _NEVER.match(fix)]
    if installed is None:
        shapes = set(map(shape, fixes))
        return shapes.pop() if len(shapes) == 1 else None
    order = version_order(ecosystem, [installed, *fixes])
    nearest = min((fix for fix in fixes if order(fix) > order(installed)), key=order, default=None)
    return distance(installed, nearest) if nearest and nearest in real else None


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
