"""Two results side by side: the verdict, its cause, and the cases behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import polars as pl

from secgauge.stats.intervals import MIN_CLUSTERS
from secgauge.stats.paired import ALPHA, Change, holm

Metrics = Mapping[str, Any]
"""A result's metrics file: numbers, `marks` and `signature`."""

CASE_LISTS = ("broken", "fixed", "noisier", "quieter", "added", "removed", "relabelled", "edited")


class Verdict(StrEnum):
    """In the order in which a reviewer should read them."""

    WORSE = "worse"
    BETTER = "better"
    UNCLEAR = "unclear"
    INCOMPARABLE = "incomparable"
    SAME = "same"


@dataclass(frozen=True)
class Comparison:
    track: str
    dataset: str
    system: str
    metric: str
    lower_is_better: bool
    private: bool
    base: Metrics
    head: Metrics
    """Each side's metrics on all its cases; empty where the side has no such result."""
    verdict: Verdict = Verdict.INCOMPARABLE
    change: Change = field(default_factory=lambda: Change(None))
    """On the cases that both sides have alike."""
    p_adjusted: float | None = None
    why: Sequence[str] = ()
    note: str | None = None
    unread: bool = False
    """Whether grades that it needed could not be found."""
    same_answers: bool = False
    """Whether the system answered just as before, so that any change is one of scoring."""
    cases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    grades: tuple[pl.DataFrame, pl.DataFrame] | None = None
    """Those that were compared."""

    @property
    def name(self) -> str:
        return f"{self.track}/{self.dataset}/{self.system}"

    @property
    def cost_change(self) -> float | None:
        before, after = self.base.get("cost_usd"), self.head.get("cost_usd")
        return None if before is None or after is None else round(after - before, 9)

    def as_json(self) -> dict[str, Any]:
        low, high = self.change.interval or (None, None)
        numbers = {"delta": self.change.delta, "low": low, "high": high}
        numbers["detectable"] = self.change.detectable
        lists = {name: list(self.cases.get(name, ())) for name in CASE_LISTS}
        return {
            **{key: getattr(self, key) for key in ("track", "dataset", "system", "metric")},
            "verdict": self.verdict,
            "base": self.base.get(self.metric),
            "head": self.head.get(self.metric),
            **{key: None if it is None else round(it, 6) + 0.0 for key, it in numbers.items()},
            **{
                key: it and float(f"{it:.6g}")
                for key, it in (("p", self.change.p), ("p_adjusted", self.p_adjusted))
            },
            "why": list(self.why),
            "note": self.note,
            "unread": self.unread,
            "cost_change_usd": self.cost_change,
            **{name: None if self.private else each for name, each in lists.items()},
            "counts": {name: len(each) for name, each in lists.items()},
        }


def decided(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Turn `unclear` into `better` or `worse` where p is low enough after Holm's correction."""
    tested = [n for n, each in enumerate(comparisons) if each.verdict is Verdict.UNCLEAR]
    p_values = [1.0 if (p := comparisons[n].change.p) is None else p for n in tested]
    settled = list(comparisons)
    for n, p in zip(tested, holm(p_values), strict=True):
        each = replace(comparisons[n], p_adjusted=p)
        if each.change.interval is None:
            each = replace(each, note=f"A verdict needs {MIN_CLUSTERS} clusters that count.")
        elif p < ALPHA and each.change.delta:
            better = (each.change.delta < 0) == each.lower_is_better
            each = replace(each, verdict=Verdict.BETTER if better else Verdict.WORSE)
        settled[n] = each
    return settled
