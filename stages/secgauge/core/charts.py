"""What a track can plot. The HTML report and `dvc plots` both draw these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Point:
    series: str
    """A curve's name, a matrix's row, or a range's label."""
    x: float | str | None
    y: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Chart:
    """It holds aggregates only, since it is committed and shared for private datasets too."""

    shape: Literal["curves", "matrix", "ranges"]
    """Lines through x and y; a count y in column x; or a value x from `low` to `high`."""
    title: str
    x: str
    y: str
    points: Sequence[Point]
