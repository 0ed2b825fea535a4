"""The account of everything that mining left out, and why."""

import logging
from collections import defaultdict
from enum import Enum

log = logging.getLogger(__name__)


class Reason(Enum):
    """What was left out. Its value is its line in the summary."""

    OTHER_REPOSITORY = "advisories about other repositories"
    WITHDRAWN = "advisories that were withdrawn"
    NO_COMMIT = "advisories that name no fix commit"
    UNKNOWN_COMMIT = "unknown commits"
    SHALLOW = "commits whose parent or folders the clone lacks"
    FIRST_COMMIT = "commits with no parent"
    TOO_EARLY = "fixes before --since"
    REVERTED = "fixes that were reverted"
    REVERT = "commits that revert another"
    NO_FUNCTION = "fixes that changed no function"
    TEST = "test files"
    VENDORED = "vendored files"
    GENERATED = "generated files"
    EXCLUDED = "files under --exclude"
    NOT_SOURCE = "files that are not source code"
    OTHER_LANGUAGE = "files in other languages"
    BINARY = "binary files"
    HUGE = "files over 1 MiB"
    MISSING_FILE = "files that the clone lacks"
    UNPARSED = "files that do not parse"
    TEST_FUNCTION = "test functions"
    ADDED = "functions that were added"
    REMOVED = "functions that were removed"
    MOVED = "functions that were only moved or renamed"
    COSMETIC = "changes to comments or formatting alone"
    CHANGED_BACK = "changes that were reverted by a later edit"
    REPEAT = "repeats, such as backports"


_PROBLEMS = {
    Reason.UNKNOWN_COMMIT: "unknown commit; fetch it, or correct the hash",
    Reason.SHALLOW: "the clone is shallow or partial here; run `git fetch --unshallow`",
    Reason.BINARY: "a binary file, or text in UTF-16",
    Reason.HUGE: "too large, at over 1 MiB",
    Reason.MISSING_FILE: "the clone lacks this file; clone again without --filter",
    Reason.UNPARSED: "does not parse where the fix changed it",
}


class LeftOut:
    def __init__(self) -> None:
        self._names: dict[Reason, list[str]] = defaultdict(list)

    def add(self, reason: Reason, name: str) -> None:
        """Count it. What the user may want to put right is also named at once."""
        self._names[reason].append(name)
        if reason in _PROBLEMS:
            log.warning("left out %s: %s", name, _PROBLEMS[reason])

    def by_reason(self) -> dict[Reason, list[str]]:
        return {reason: self._names[reason] for reason in Reason if reason in self._names}
