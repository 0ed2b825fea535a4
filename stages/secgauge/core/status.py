"""What became of a case."""

from enum import StrEnum


class Status(StrEnum):
    """A network error or a crash has no status: it leaves the case open and stops the stage."""

    OK = "ok"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    UNPARSABLE = "unparsable"
    TOO_LONG = "too_long"
    SKIPPED = "skipped"
    """A scanner did not read the case's file."""
    UNRECORDED = "unrecorded"
    UNGRADED = "ungraded"


UNKNOWN = (Status.UNRECORDED, Status.UNGRADED)
"""Nobody knows whether these cases were right, so they give a score bounds and no value."""

UNUSABLE = (Status.REFUSED, Status.TRUNCATED, Status.UNPARSABLE, Status.TOO_LONG)
"""A model was asked and gave no usable answer, which never scores above a wrong one."""

CUT_SHORT = (Status.TRUNCATED, Status.TOO_LONG, Status.SKIPPED)
"""These count as wrong, but the system never finished the case."""
