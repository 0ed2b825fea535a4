"""Adding a model's verdicts to a reviews file, and leaving what people wrote there as it is."""

import csv
import io
from collections.abc import Collection, Iterable
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import decode, read_bytes, write_files
from secgauge.core.records import heading
from secgauge.tracks.pairs.reviews import Review, read_reviews

_NEW_CSV = b"id,verdict,model,note\n"
_STARTS_A_FORMULA = ("=", "+", "-", "@")


class ReviewFile:
    """Checks the file when it is made, so that a mistake shows before any call is paid for."""

    def __init__(self, path: Path, ids: Collection[str]) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise BadInput(f"--out: {path} will hold reviews; end its name in .csv or .jsonl")
        self._path, self._is_csv = path, path.suffix.lower() == ".csv"
        self.decided = read_reviews(path, ids).keys() if path.exists() else frozenset()
        if self._is_csv:
            self._columns(self._content())

    def _content(self) -> bytes:
        content = read_bytes(self._path) if self._path.exists() else b""
        if not decode(content, self._path).strip():
            return _NEW_CSV if self._is_csv else b""
        return content if content.endswith(b"\n") else content + b"\n"

    def _columns(self, content: bytes) -> tuple[list[str], str]:
        """The headings and the delimiter of the header row."""
        for line in decode(content, self._path).split("\n"):
            for delimiter in ",;\t|":
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                if {"id", "verdict", "model"} <= set(names := list(map(heading, cells))):
                    return names, delimiter
        raise BadInput(
            f"{self._path} has no column `model`, so a model's verdicts would pass for a "
            "person's; add the column"
        )

    def add(self, reviews: Iterable[Review]) -> None:
        """The file is read again, since a person may have added to it while the model worked."""
        content, added = self._content(), io.StringIO()
        if self._is_csv:
            names, delimiter = self._columns(content)
            line_end = "\r\n" if b"\r\n" in content else "\n"
            writer = csv.writer(added, delimiter=delimiter, lineterminator=line_end)
            for review in reviews:
                cells = review.model_dump()
                if (review.note or "").startswith(_STARTS_A_FORMULA):
                    cells["note"] = f"'{review.note}"
                writer.writerow(cells.get(name) for name in names)
        else:
            added.writelines(review.model_dump_json() + "\n" for review in reviews)
        target = self._path.resolve()
        write_files(target.parent, {target.name: content + added.getvalue().encode()})
