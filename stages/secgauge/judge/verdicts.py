"""What a judge can say of a finding beside a truth."""

from enum import StrEnum


class MatchLevel(StrEnum):
    """From the weakest to the strongest."""

    NONE = "none"
    PARTIAL = "partial"
    """The same root cause."""
    EXACT = "exact"
    """The same root cause, attack scenario and impact."""


LEVELS = tuple(MatchLevel)
