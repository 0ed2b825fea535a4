"""Two results side by side: the verdict, its cause, and the cases behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import polars as pl

from secgauge.compare.detections import Flip, by_name
from secgauge.core.markdown import show
from secgauge.stats.intervals import MIN_CLUSTERS
from secgauge.stats.paired import ALPHA, GUARD_ALPHA, Change, adjusted_for_loss, holm

Metrics = Mapping[str, Any]
"""A result's metrics file: numbers, `marks` and `signature`."""

CASE_LISTS = ("broken", "fixed", "noisier", "quieter", "added", "removed", "relabelled", "edited")


class Verdict(StrEnum):
    """In the order in which a reviewer should read them."""

    WORSE = "worse"
    MIXED = "mixed"
    BETTER = "better"
    UNCLEAR = "unclear"
    INCOMPARABLE = "incomparable"
    SAME = "same"


@dataclass(frozen=True)
class Guard:
    """A second metric, or one kind's misses or false alarms, that must not get worse."""

    metric: str
    lower_is_better: bool
    change: Change
    base: float | None = None
    head: float | None = None
    kind: str | None = None
    p_adjusted: float = 1.0

    @property
    def worse(self) -> bool:
        return self.p_adjusted <= GUARD_ALPHA

    def as_json(self, private: bool) -> dict[str, Any]:
        numbers = {"base": self.base, "head": self.head, "delta": self.change.delta}
        return {
            "metric": self.metric,
            "kind": None if private else self.kind,
            **{key: None if it is None else round(it, 6) + 0.0 for key, it in numbers.items()},
            "p_adjusted": float(f"{self.p_adjusted:.6g}"),
            "worse": self.worse,
        }

    def describe(self, private: bool) -> str:
        if self.kind is None:
            return f"{self.metric} went from {show(self.base)} to {show(self.head)}"
        return f"{'a kind' if private else self.kind} has {self.change.delta:+.3g} {self.metric}"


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
    compared: tuple[float | None, float | None] | None = None
    """The metric on those cases, for the base and the head."""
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
    guards: Sequence[Guard] = ()
    flips: Sequence[Flip] = ()
    """Each truth and false alarm that was gained or lost."""
    set_aside: Sequence[str] = ()
    """The cases that could not be compared, because one side has no answer to them as they are."""
    unanswered: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The head's cases that have no usable answer, by status."""
    primary_verdict: Verdict | None = None
    """`better` or `worse`, if the primary metric alone is significantly so."""
    chosen_from: int = 1
    """The number of pairs of systems from which this one was picked, once their scores were seen.

    Each p-value is multiplied by it (Bonferroni), as the best and worst of equals differ by luck.
    """

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The two values between which `change` lies."""
        return self.compared or (self.base.get(self.metric), self.head.get(self.metric))

    @property
    def tool_changed(self) -> bool:
        named = not {"model", "prompt", "tool version", "tiers"}.isdisjoint(self.why)
        return named or any(not flip.case_changed for flip in self.flips)

    @property
    def worse_guards(self) -> list[Guard]:
        return [guard for guard in self.guards if guard.worse]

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
        lists["set_aside"] = list(self.set_aside)
        lists["unanswered"] = sorted({case for ids in self.unanswered.values() for case in ids})
        rules = [
            {"change": how, "name": name, "places": [flip.as_json() for flip in each]}
            for (how, name), each in by_name(self.flips).items()
        ]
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
            "guards": [guard.as_json(self.private) for guard in self.guards],
            "by_rule": None if self.private else rules,
        }


def decided(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Give each `unclear` comparison its verdict, correcting for all the tests among them."""
    return _decided_by_guards(_decided_by_primary(comparisons))


def _decided_by_guards(comparisons: Sequence[Comparison]) -> list[Comparison]:
    guards = [guard for each in comparisons for guard in each.guards]
    lost = [((it.change.delta or 0) > 0) == it.lower_is_better for it in guards]
    p_values = iter(adjusted_for_loss([guard.change for guard in guards], lost))
    settled = []
    for each in comparisons:
        adjusted = [
            replace(guard, p_adjusted=min(1.0, next(p_values) * each.chosen_from))
            for guard in each.guards
        ]
        found = replace(each, guards=adjusted)
        if found.worse_guards:
            better = each.verdict is Verdict.BETTER
            found = replace(found, verdict=Verdict.MIXED if better else Verdict.WORSE)
        settled.append(found)
    return settled


def _decided_by_primary(comparisons: Sequence[Comparison]) -> list[Comparison]:
    tested = [n for n, each in enumerate(comparisons) if each.verdict is Verdict.UNCLEAR]
    p_values = [
        1.0 if (p := comparisons[n].change.p) is None else p * comparisons[n].chosen_from
        for n in tested
    ]
    settled = list(comparisons)
    for n, p in zip(tested, holm(p_values), strict=True):
        each = replace(comparisons[n], p_adjusted=p)
        if each.change.interval is None:
            each = replace(
                each, note=f"A verdict on {each.metric} needs {MIN_CLUSTERS} clusters that count."
            )
        elif p < ALPHA and each.change.delta:
            better = (each.change.delta < 0) == each.lower_is_better
            verdict = Verdict.BETTER if better else Verdict.WORSE
            each = replace(each, verdict=verdict, primary_verdict=verdict)
        settled[n] = each
    return settled
