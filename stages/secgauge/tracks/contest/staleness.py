"""Telling whether a label or a review is still about the content that it was written for.

An id alone cannot tell: the next audit may call another finding `F1`.
"""

import logging
from collections.abc import Collection
from pathlib import Path

from secgauge.core.digest import digest, short
from secgauge.core.files import json_bytes, write_files
from secgauge.core.records import Record, read_document
from secgauge.core.tables import Row
from secgauge.tracks.contest.contests import Contest

log = logging.getLogger(__name__)


def content_digest(contest: Contest, truth_id: str, finding_ids: Collection[str]) -> str:
    """Of a truth and the findings that a label names. One that names none is about them all."""
    truth = next(each for each in contest.truths if each["truth_id"] == truth_id)
    findings = [each for each in contest.findings if each["id"] in finding_ids or not finding_ids]
    return short(
        digest(
            [
                _words(truth, "title", "description"),
                [_words(each, "id", "title", "description", "file") for each in findings],
            ]
        )
    )


def _words(entry: Row, *keys: str) -> list[list[str]]:
    return [(entry[key] or "").split() for key in keys]


class _Remembered(Record):
    about: dict[str, str]


class FirstUses:
    """What each line of a labels file was about when it was first used here.

    It stands in for `about` in the lines that have none. The user's own file is never written to.
    """

    def __init__(self, folder: Path, labels: Path) -> None:
        self._file = folder / f"{digest(str(labels.resolve()))}.json"
        self._stored = read_document(self._file, _Remembered).about if self._file.exists() else {}
        self._about = dict(self._stored)

    def about(self, line: object, now: str) -> str:
        """`line` is the label's content, so that a line which is edited starts afresh."""
        return self._about.setdefault(digest(line), now)

    def save(self) -> None:
        if self._about == self._stored:
            return
        files = {self._file.name: json_bytes({"about": self._about}), ".gitignore": b"*\n"}
        try:
            write_files(self._file.parent, files)
        except OSError as error:
            log.warning("stale labels will go unnoticed: %s: %s", self._file.parent, error.strerror)
