"""The rules by which public suites match findings, so that our counts are theirs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from secgauge.core.tables import Row
from secgauge.systems.semgrep_rules import is_rule
from secgauge.tracks.scanner.cases import Matching
from secgauge.tracks.scanner.entries import Outcome, finding_entry, passed_entry, truth_entry
from secgauge.tracks.scanner.rules import Matcher

_REALVULN_TOLERANCE = 10
# These tools do not tell a weak hash (CWE-328) from a weak cipher (CWE-327).
_HASHES_AS_CIPHERS = ("appscan", "vera", "codeql")


def _owasp(case: Row, matcher: Matcher, tolerance: int) -> Iterator[Row]:
    """A test is flagged by any finding in its file with its own CWE. Others count for nothing."""
    label = (case["expected"] or case["safe"])[0]
    cwe, category = label["kind"], {"category": label["kind"]}

    def flags(finding: Row) -> bool:
        kinds = matcher.kinds(finding)
        if cwe == "cwe-328" and finding["tool"].startswith(_HASHES_AS_CIPHERS):
            return "cwe-327" in kinds or cwe in kinds
        return cwe in kinds or (cwe == "cwe-564" and "cwe-89" in kinds)

    flagging = list(filter(flags, case["findings"]))
    if case["expected"]:
        yield truth_entry(label, flagging[0] if flagging else None) | category
    elif flagging:
        # The test is the unit, so the alarm has no line that could move.
        yield finding_entry(flagging[0], Outcome.FP, cwe, safe=True, line=None) | category
    else:
        yield passed_entry(label) | category
    for finding in flagging[1:]:
        yield finding_entry(finding, Outcome.DUPLICATE, cwe)
    for finding in case["findings"]:
        if not flags(finding):
            yield finding_entry(finding, Outcome.OUT_OF_SCOPE, only_listed=True)


def _realvuln(case: Row, matcher: Matcher, tolerance: int) -> Iterator[Row]:
    """In the report's order, each CWE of a finding takes the first free label that it fits.

    A truth goes before a trap. A finding that has a CWE and takes no truth is one false alarm.
    """
    truths = case["expected"]
    labels = [*truths, *(case["safe"] or ())]
    fitting = defaultdict(list)
    for number, label in enumerate(labels):
        for cwe in (label["kind"], *(label["other_kinds"] or ())):
            fitting[label["file"], cwe].append(number)
    taken: dict[int, Row] = {}
    # The truths that a finding took beside its first, and that a later one may be credited with.
    spare: set[int] = set()
    for finding in case["findings"]:
        file, line, took = (finding["file"] or "").lstrip("/"), finding["line"], []
        cwes = matcher.cwes(finding)
        near = [
            [number for number in fitting.get((file, cwe), ()) if _within(line, labels[number])]
            for cwe in cwes
        ]
        for numbers in near:
            if free := [number for number in numbers if number not in taken]:
                taken[free[0]] = finding
                took.append(free[0])
        hits = [number for number in took if number < len(truths)]
        if not cwes:
            yield finding_entry(finding, Outcome.OUT_OF_SCOPE, only_listed=True)
        elif len(hits) > 1:
            spare.update(hits[1:])
        elif not hits and (shared := spare.intersection(chain(*near))):
            taken[min(shared)] = finding
            spare.remove(min(shared))
        elif not hits:
            yield finding_entry(finding, Outcome.FP, cwes[0], safe=bool(took))
    for number, label in enumerate(labels):
        if number < len(truths):
            yield truth_entry(label, taken.get(number))
        elif number not in taken:
            yield passed_entry(label)


def _within(line: int | None, label: Row) -> bool:
    if line is None or label["line"] is None:
        return True
    last = label["end_line"] or label["line"]
    return bool(label["line"] - _REALVULN_TOLERANCE <= line <= last + _REALVULN_TOLERANCE)


def _semgrep_tests(case: Row, matcher: Matcher, tolerance: int) -> Iterator[Row]:
    """Each of a file's own rules must start a finding on the lines labelled for it, and no others.

    Its own rules are those of the rule file that its cluster names. Any other's are only listed.
    """
    truths, safe, ignored = (
        {(label["kind"], label["line"]): label for label in case[key] or ()}
        for key in ("expected", "safe", "ignored")
    )
    # Where the rule file is unknown, the comments name the file's own rules.
    own = {kind for kind, _ in (*truths, *safe, *ignored)}
    own.update(case["scope"] if case["own_scope"] else ())
    longest_first = sorted(own, key=len, reverse=True)
    first: dict[tuple[str, int | None], Row] = {}
    for finding in case["findings"]:
        named = (it for it in longest_first if is_rule(finding["rule"], it, case["cluster"]))
        rule = next(named, "")
        place = rule, finding["line"]
        if not rule or place in ignored:
            yield finding_entry(finding, Outcome.OUT_OF_SCOPE, rule, only_listed=True)
        elif place in first:
            yield finding_entry(finding, Outcome.DUPLICATE, rule)
        else:
            first[place] = finding
            if place not in truths:
                yield finding_entry(finding, Outcome.FP, rule, safe=place in safe)
    yield from (truth_entry(truth, first.get(place)) for place, truth in truths.items())
    yield from (passed_entry(label) for place, label in safe.items() if place not in first)


SUITE_RULES = {
    Matching.OWASP: _owasp,
    Matching.REALVULN: _realvuln,
    Matching.SEMGREP_TESTS: _semgrep_tests,
}
