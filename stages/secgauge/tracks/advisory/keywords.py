"""The offline baseline: a few rules that anyone could write in an hour."""

import re
from collections import Counter

from secgauge.core.tables import Row
from secgauge.tracks.advisory import truth
from secgauge.tracks.advisory.cases import stated_rating

_IMPACTS = [
    (rating, re.compile(pattern))
    for rating, pattern in (
        (
            "critical",
            r"remote code|arbitrary (code|command)|\brce\b|authentication bypass|malicious code",
        ),
        (
            "high",
            r"injection|traversal|overflow|use.after.free|escalat|deserializ|ssrf|arbitrary file",
        ),
        ("moderate", r"cross.site|\bxss\b|csrf|denial of service|redirect|disclos"),
        ("low", r"timing|\blogs?\b|unlikely|enumerat"),
    )
]
_NAME = r"(?<![\w./:@-])(@?[A-Za-z][\w./:-]{0,150}\w)"
_NAME_CLUES = [
    (weight, re.compile(pattern))
    for weight, pattern in (
        (3, rf"{_NAME}`? (?:versions? )?(?:before|prior to|through|up to|<=?) v?\d"),
        (3, rf"{_NAME}`? (?:package|gem|crate|library|module|plugin|security update)\b"),
        (2, rf"\b(?:[Pp]ackage|gem|crate|versions of|[Uu]pgrade|[Uu]pdate):? `?{_NAME}"),
        (2, rf"{_NAME}`? v?\d+\.\d"),
        (1, rf"\bin `?{_NAME}"),
        (1, rf"`{_NAME}`"),
    )
]
_NOT_NAMES = frozenset(
    re.findall(
        r"\w+",
        "affected all an and any are at before fixed for from in is it of on or patched release "
        "releases since the this through to until up version versions vulnerable which with",
    )
)
_FIX = re.compile(
    r"\b(?:fixed|patched|resolved|addressed|upgrade|update|before|prior to)\b"
    r"[^\d\n]{0,60}(\d+(?:\.\d+)+)"
)


def triage(description: str, installed: str | None) -> Row:
    text = description.lower()
    impact = next((rating for rating, pattern in _IMPACTS if pattern.search(text)), "moderate")
    return {
        "packages": _package(description),
        "severity": stated_rating(text) or impact,
        "action": _action(text, installed) or "patch",
    }


def _package(description: str) -> list[str]:
    votes: Counter[str] = Counter()
    for weight, pattern in _NAME_CLUES:
        for name in pattern.findall(description):
            if name.lower() not in _NOT_NAMES:
                votes[name] += weight
    return [name for name, _ in votes.most_common(1)]


def _action(text: str, installed: str | None) -> str | None:
    fixes = _FIX.findall(text)
    if installed is None:
        return truth.shape(fixes[0]) if fixes else None
    later = [fix for fix in fixes if truth.release(fix) > truth.release(installed)]
    return truth.distance(installed, min(later, key=truth.release)) if later else None
