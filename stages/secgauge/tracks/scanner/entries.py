"""Matching one case's findings to its labels by our own rule, into the entries of its grade."""

from collections.abc import Iterator
from enum import StrEnum

from secgauge.core.tables import Row
from secgauge.stats.matching import best_matching
from secgauge.tracks.scanner.rules import Matcher, near, near_in_code


class Outcome(StrEnum):
    TP = "tp"
    FP = "fp"
    FN = "fn"
    TN = "tn"
    CLEAN = "clean"
    """Under the finding unit, a case with nothing to find in which nothing was found."""
    DUPLICATE = "duplicate"
    """A finding on a truth that another finding took."""
    OUT_OF_SCOPE = "out_of_scope"
    UNREVIEWED = "unreviewed"
    """A finding at no labelled place, in a case whose labels are incomplete."""
    UNANSWERED = "unanswered"
    """Neither an alarm nor a pass: the answer is unknown, or the scanner skipped a clean file."""


def truth_entry(truth: Row, finding: Row | None) -> Row:
    return truth | {
        "positive": True,
        "kind": [truth["kind"]],
        "outcome": Outcome.TP if finding else Outcome.FN,
        "rules": [finding["rule"]] if finding else [],
    }


def passed_entry(place: Row) -> Row:
    """For a safe place that no finding is at."""
    return place | {"kind": [place["kind"]], "outcome": Outcome.TN, "safe": True}


def finding_entry(finding: Row, outcome: Outcome, kind: str | None = None, **more: object) -> Row:
    kinds = [kind] if kind else []
    return finding | {"outcome": outcome, "kind": kinds, "rules": [finding["rule"]]} | more


def entries_of(case: Row, matcher: Matcher, tolerance: int) -> Iterator[Row]:
    """One for each truth, each finding that no truth took, and each safe place that was passed."""
    truths, safe, findings = case["expected"], case["safe"] or [], case["findings"]
    if case["text_lines"]:
        truths, safe = (
            [label | {"file_lines": case["text_lines"]} for label in labels]
            for labels in (truths, safe)
        )
    is_near = near_in_code if case["in_code"] else near

    def fitting(labels: list[Row], tolerance: int) -> set[tuple[int, int]]:
        return {
            (number, f)
            for number, label in enumerate(labels)
            for f, finding in enumerate(findings)
            if is_near(finding, label, tolerance) and matcher.same(finding, label)
        }

    # A finding right on a safe place is about that place, though a truth lies within tolerance.
    on_safe = fitting(safe, 0)
    on_truths = fitting(truths, 0) if safe else set()
    misplaced = {f for _, f in on_safe} - {f for _, f in on_truths}
    fits = {pair: 1 for pair in fitting(truths, tolerance) if pair[1] not in misplaced}
    taken = dict(best_matching(fits))
    for t, truth in enumerate(truths):
        yield truth_entry(truth, findings[taken[t]] if t in taken else None)
    near_truth, used = {f for _, f in fits}, set(taken.values())
    # Where a finding is near several safe places, the one that it is right on comes last and stays.
    candidates = [*sorted(fitting(safe, tolerance)), *sorted(on_safe)]
    safe_place = {f: number for number, f in candidates if f not in near_truth}
    for f, finding in enumerate(findings):
        if f in used:
            continue
        kind = matcher.labelled_kind(finding, case["scope"])
        if f in near_truth:
            yield finding_entry(finding, Outcome.DUPLICATE, kind)
        elif f in safe_place:
            yield finding_entry(finding, Outcome.FP, kind, safe=True)
        elif not kind:
            only_listed = case["own_scope"] or case["incomplete"]
            yield finding_entry(finding, Outcome.OUT_OF_SCOPE, only_listed=only_listed)
        elif case["incomplete"]:
            yield finding_entry(finding, Outcome.UNREVIEWED, kind, only_listed=True)
        else:
            yield finding_entry(finding, Outcome.FP, kind)
    flagged = set(safe_place.values())
    reported = {number for number, _ in candidates}
    for number, place in enumerate(safe):
        if number not in flagged:
            # A finding that went to a neighbouring label may still be about this place's flaw.
            yield passed_entry(place) | ({"flaw": None} if number in reported else {})
