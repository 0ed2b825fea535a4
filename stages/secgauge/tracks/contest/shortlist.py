"""Choosing the findings that a model judge sees for each truth."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import zip_longest

import numpy as np

from secgauge.core.tables import Row
from secgauge.stats.intervals import Array
from secgauge.tracks.contest.contests import Contest
from secgauge.tracks.contest.similarity import similarities

_LINES = re.compile(
    r"(?:^|\.\w+:|\blines?\W{0,3}|\bL)(\d{1,9})\b(?:\s*-\s*L?(\d{1,9}))?", re.IGNORECASE
)
_LINES_AFTER_PATH = re.compile(r"[:#]l?\d+.*$")


def shortlists(contest: Contest, size: int | None) -> Iterator[tuple[Row, list[Row]]]:
    """Each truth, with the findings most like it."""
    matrix = similarities(contest.truths, contest.findings)
    for truth, scores in zip(contest.truths, matrix, strict=True):
        chosen = _ranked(truth, contest.findings, scores)[:size]
        # In the order of their ids, so that a shift in similarity changes no request.
        yield truth, [contest.findings[i] for i in sorted(chosen)]


def possible_duplicates(
    contest: Contest, matched: Mapping[str, Collection[str]], size: int | None
) -> list[tuple[Row, list[Row]]]:
    """Each matched truth, with the unmatched findings that its shortlist left out.

    `matched` has the ids of each truth's matches. The findings most like the truth or one of its
    matches come first, and so does the truth that has the most similar one.
    """
    findings = contest.findings
    taken = {name for names in matched.values() for name in names}
    to_truths = similarities(contest.truths, findings)
    to_each_other = similarities(findings, findings)
    found = []
    for truth, scores in zip(contest.truths, to_truths, strict=True):
        own = [i for i, it in enumerate(findings) if it["id"] in matched.get(truth["truth_id"], ())]
        if not own:
            continue
        seen = set(_ranked(truth, findings, scores)[:size])
        likeness = np.vstack([scores, to_each_other[own]]).max(axis=0)
        order = _ranked(truth, findings, likeness)
        left = [i for i in order if i not in seen and findings[i]["id"] not in taken]
        if left:
            found.append((likeness[left].max(), truth, [findings[i] for i in left]))
    return [(truth, left) for _, truth, left in sorted(found, key=lambda each: -each[0])]


def _ranked(truth: Row, findings: list[Row], scores: Array) -> list[int]:
    """The findings' positions. The most similar and the nearest in the truth's file take turns."""
    by_words: list[int] = np.argsort(-scores, kind="stable").tolist()
    in_file = [i for i in by_words if _in_same_file(truth, findings[i])]
    by_place = sorted(in_file, key=lambda i: _lines_apart(truth, findings[i]))
    turns = (i for pair in zip_longest(by_words, by_place) for i in pair if i is not None)
    return list(dict.fromkeys(turns))


def _in_same_file(truth: Row, finding: Row) -> bool:
    """Either may give a longer path than the other, and a finding may give it as its location."""
    if not truth.get("file"):
        return False
    ours = _parts(truth["file"])
    named = [finding["file"] or "", *re.findall(r"[\w./\\-]+", finding["location"] or "")]
    return any(
        theirs and all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))
        for theirs in map(_parts, named)
    )


def _parts(path: str) -> list[str]:
    plain = _LINES_AFTER_PATH.sub("", path.lower().replace("\\", "/"))
    return [part for part in plain.split("/") if part not in ("", ".")]


def _lines_apart(truth: Row, finding: Row) -> float:
    """0 if their lines overlap, and infinite if either has none."""
    start, end = finding.get("line"), finding.get("end_line")
    in_words = _LINES.search(finding["location"] or "") or _LINES.search(finding["file"] or "")
    if not start and in_words:
        start, end = int(in_words[1]), int(in_words[2] or 0)
    if not (start and truth["line"]):
        return math.inf
    return float(
        max(0, start - (truth["end_line"] or truth["line"]), truth["line"] - (end or start))
    )
