"""Whether a tool's finding is one of a dataset's truths."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from secgauge.core.tables import Row
from secgauge.core.validation import as_list
from secgauge.tracks.scanner.cases import VULNERABLE
from secgauge.tracks.scanner.settings import ScannerSettings, built_in

CONTROL = "a control"
"""Stands for the tool of findings that name their kind, whatever the rule maps say."""


def _package(name: str | None) -> str | None:
    return name and re.sub(r"[-_.]+", "-", name.lower())


class Matcher:
    def __init__(self, settings: ScannerSettings, truths: Iterable[Row]) -> None:
        self._maps = (settings.rules, built_in("rules"))
        self._mapped = cache(self._look_up)
        self._by_package = defaultdict(list)
        for truth in truths:
            if truth["package"]:
                self._by_package[_package(truth["package"])].append(truth)

    def _look_up(self, tool: str, rule: str) -> list[str] | None:
        if tool == CONTROL:
            return [rule]
        for rules in (each.get(name, {}) for each in self._maps for name in (tool, "*")):
            for pattern in sorted(
                rules, key=lambda pattern: (pattern != rule, -len(pattern), pattern)
            ):
                if pattern == rule or fnmatchcase(rule, pattern):
                    return list(as_list(rules[pattern]))
        return None

    def kinds(self, finding: Row) -> list[str]:
        """The kinds that it may stand for. It still matches at most one truth."""
        mapped = self._mapped(finding["tool"], finding["rule"])
        if mapped is not None:
            return mapped
        own = [name.lower() for name in (finding["rule"], *finding["ids"])]
        return [VULNERABLE, *own] if finding["package"] else own

    def same(self, finding: Row, truth: Row) -> bool:
        """Whether they are the same thing, wherever each of them stands."""
        ids = {name.lower() for name in (finding["rule"], *finding["ids"])}
        return (
            truth["kind"] in self.kinds(finding)
            and _package(truth["package"]) in (None, _package(finding["package"]))
            and (not truth["ids"] or not ids.isdisjoint(map(str.lower, truth["ids"])))
        )

    def labelled_kind(self, finding: Row, scope: Iterable[str]) -> str | None:
        """The kind under which the dataset would have labelled it; None if it is out of scope."""
        elsewhere = self._by_package.get(_package(finding["package"]), ())
        labelled = {*scope, *(truth["kind"] for truth in elsewhere if self.same(finding, truth))}
        return next((kind for kind in self.kinds(finding) if kind in labelled), None)


def near(finding: Row, truth: Row, tolerance: int) -> bool:
    """A truth without a line may be anywhere, and so may a finding."""
    if truth["line"] is None or finding["line"] is None:
        return True
    end = finding["end_line"] or finding["line"]
    return bool(finding["line"] - tolerance <= truth["line"] <= end + tolerance)
