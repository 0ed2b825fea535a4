"""The record of each batch, written before it is submitted, so that none is submitted twice."""

import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from secgauge.core.errors import BadInput


class Submission(BaseModel, defer_build=True):
    name: str
    time: float
    """When it was about to be submitted, in seconds since 1970."""
    keys: list[str]
    """The journal keys of its requests. Emptied once its results are in the journal."""
    reserved_usd: float
    """The most that it can cost, or 0 if that is unknown."""
    input_file: str | None = None
    batch_id: str | None = None
    """None until the vendor has confirmed it, so it may or may not have arrived."""


class Submissions:
    """One system's records, a file each."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, submission: Submission) -> Path:
        return self._folder / f"{submission.name}.json"

    def read(self) -> list[Submission]:
        found = []
        for path in sorted(self._folder.glob("*.json")):
            try:
                found.append(Submission.model_validate_json(path.read_bytes()))
            except FileNotFoundError:
                continue  # Another run has just withdrawn it.
            except ValidationError:
                raise BadInput(
                    f"{path} is not the record of a batch; restore it, or delete it to submit "
                    "its requests again"
                ) from None
        return found

    def save(self, submission: Submission) -> None:
        """Replace the record in one step, once its content is on the disk."""
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self.path(submission).with_suffix(".draft")
        with draft.open("w") as file:
            file.write(submission.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path(submission))

    def withdraw(self, submission: Submission) -> None:
        """Forget a batch that the vendor never accepted."""
        self.path(submission).unlink()
