"""Whether a tool's finding is one of a dataset's truths."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from secgauge.core.tables import Row
from secgauge.core.validation import as_list
from secgauge.findings.names import advisories_in, is_cwe, plain_kind
from secgauge.findings.project_paths import is_absolute
from secgauge.tracks.scanner.cases import ANY_KIND, VULNERABLE
from secgauge.tracks.scanner.settings import ScannerSettings, built_in

_WHOLE_FILE = 0.9
"""The share of a file's lines at which a finding spans all of it."""

CONTROL = "a control"
"""Stands for the tool of findings that name their kind, whatever the rule maps say."""


def _package(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())


def _spellings(package: str) -> set[str]:
    """A package's name, and the name without its Maven group, which Grype leaves out."""
    return {_package(package), _package(package.rpartition(":")[2])}


def _same_package(one: str, other: str) -> bool:
    return _package(one) in _spellings(other) or _package(other) in _spellings(one)


class Matcher:
    def __init__(self, settings: ScannerSettings, truths: Iterable[Row]) -> None:
        self._maps = (settings.rules, built_in("rules"))
        self._kinds = cache(self._look_up)
        self._mapped = cache(self._in_maps)
        self._dependencies = defaultdict(list)
        for truth in truths:
            if truth["package"]:
                for name in (*_spellings(truth["package"]), *map(str.lower, truth["ids"])):
                    self._dependencies[name].append(truth)

    def _in_maps(self, tool: str, rule: str, patterns: bool) -> list[str] | None:
        """The kinds that the first rule map to know a rule gives it."""
        cwe = plain_kind(rule) if is_cwe(plain_kind(rule)) else None
        for rules in (each[name] for each in self._maps for name in (tool, "*") if name in each):
            exact = [key for key in rules if key == rule or (cwe and plain_kind(key) == cwe)]
            fitting = [key for key in rules if patterns and fnmatchcase(rule, key)]
            if keys := exact or sorted(fitting, key=lambda key: (-len(key), key)):
                return [plain_kind(kind) for kind in as_list(rules[keys[0]])]
        return None

    def _look_up(self, tool: str, rule: str, ids: tuple[str, ...], package: bool) -> list[str]:
        if tool == CONTROL:
            return [plain_kind(rule)]
        if (mapped := self._mapped(tool, rule, patterns=True)) is not None:
            return mapped
        kinds = [plain_kind(name) for name in (rule, *ids)]
        for cwe in list(filter(is_cwe, kinds)):
            kinds += self._mapped(tool, cwe, patterns=False) or []
        dependency = package or advisories_in(" ".join([rule, *ids]))
        return [VULNERABLE, *kinds] if dependency else kinds

    def kinds(self, finding: Row) -> list[str]:
        """The kinds that it may stand for. It still matches at most one truth."""
        ids = tuple(finding["ids"])
        return self._kinds(finding["tool"], finding["rule"], ids, bool(finding["package"]))

    def cwes(self, finding: Row) -> list[str]:
        """The CWEs among its kinds, in the order in which the tool gave them."""
        return list(dict.fromkeys(filter(is_cwe, self.kinds(finding))))

    def mapped_kinds(self, tool: str) -> set[str]:
        """Every kind that the rule maps give to this tool's own rules."""
        values = (kinds for each in self._maps for kinds in each.get(tool, {}).values())
        return {plain_kind(kind) for kinds in values for kind in as_list(kinds)}

    def same(self, finding: Row, truth: Row) -> bool:
        """Whether they are the same thing, wherever each of them stands."""
        accepted = map(plain_kind, (truth["kind"], *(truth["other_kinds"] or ())))
        if truth["kind"] != ANY_KIND and set(accepted).isdisjoint(self.kinds(finding)):
            return False
        ids = {name.lower() for name in (finding["rule"], *finding["ids"])}
        if truth["ids"] and ids.isdisjoint(map(str.lower, truth["ids"])):
            return False
        if truth["package"] and finding["package"]:
            return _same_package(truth["package"], finding["package"])
        # Where a tool names no package, the advisory alone says which truth it means.
        return not truth["package"] or bool(truth["ids"])

    def labelled_kind(self, finding: Row, scope: Iterable[str]) -> str | None:
        """The kind under which the dataset would have labelled it; None if it is out of scope."""
        names = map(str.lower, (finding["rule"], *finding["ids"]))
        keys = _spellings(finding["package"]) if finding["package"] else names
        elsewhere = (truth for key in keys for truth in self._dependencies.get(key, ()))
        kinds = (*scope, *(truth["kind"] for truth in elsewhere if self.same(finding, truth)))
        labelled = set(map(plain_kind, kinds))
        return next((kind for kind in self.kinds(finding) if kind in labelled), None)


def near(finding: Row, truth: Row, tolerance: int) -> bool:
    """A truth without a line may be anywhere, and so may a finding."""
    if truth["line"] is None or finding["line"] is None:
        return True
    end = finding["end_line"] or finding["line"]
    starts_in_time = finding["line"] - tolerance <= (truth["end_line"] or truth["line"])
    return bool(starts_in_time and truth["line"] <= end + tolerance)


def near_in_code(finding: Row, truth: Row, tolerance: int) -> bool:
    """Whether it is in the truth's file and near its lines. A vague finding is near no line."""
    if truth["file"] and not _same_file(finding["file"], truth["file"]):
        return False
    if truth["line"] is None:
        return True
    if finding["line"] is None:
        return False
    if (length := truth["file_lines"]) is None:
        is_from_top = finding["line"] == 1
        return near(finding | {"end_line": None} if is_from_top else finding, truth, tolerance)
    span = min(finding["end_line"] or finding["line"], length) - finding["line"] + 1
    labelled = (truth["end_line"] or truth["line"]) - truth["line"] + 1
    is_vague = span >= _WHOLE_FILE * length and span > 2 * labelled
    return not is_vague and near(finding, truth, tolerance)


def _same_file(found: str | None, labelled: str) -> bool:
    """A path is still absolute if the project's files were not at hand to tell its top."""
    if found is None:
        return False
    return found == labelled or (is_absolute(found) and found.endswith(f"/{labelled}"))
