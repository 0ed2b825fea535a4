"""Where a score came from, and what a reader must know before believing it."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from secgauge.core.errors import BadInput


class Mark(StrEnum):
    """A fact about a result. Its `sentence`, if any, follows the system's name in a report."""

    sentence: str | None
    unranks: bool

    def __new__(cls, name: str, sentence: str | None = None, unranks: bool = False) -> Self:
        mark = str.__new__(cls, name)
        mark._value_, mark.sentence, mark.unranks = name, sentence, unranks
        return mark

    CONTROL = "control", "is a control", True
    ESTIMATE = "estimate", "is an estimate: its judge compares words, not meaning", True
    INCOMPLETE = "incomplete", "has answers that are missing or cut off", True
    MOCK = "mock", "involves a mock model", True
    PARTIAL = "partial", "was scored on a sample"
    TUNED = "tuned", "was chosen among variants on these cases, so they flatter it"
    RECORDED = "recorded"
    LOGPROBS = "logprobs"
    STATED = "stated"
    REVIEWED = "reviewed", "has reviewers' verdicts in place of some of its judge's"
    STALE_REVIEWS = "stale-reviews", "has labels or reviews of changed content, which were not used"
    MODEL_LABELLED = "model-labelled", "was scored on cases of which a model labelled some"
    OUTSIDE_CODE = "outside-code", "names files that are not in the code; see its contests.md"
    ALWAYS_ALERT = "always-alert", "alerts on nearly every side, no better than always alerting"
    UNINFORMATIVE = "uninformative", "is not shown to beat always alerting: Youden's J may be 0"
    NO_TOOLS = "cannot-call-tools", "cannot call tools, so it has no tool tier"
    TOOL_UNUSED = "never-called-the-tool", "never called the tool, so no lift is due to it"
    TOOL_BROKEN = "every-call-failed", "got only errors from the tool, so no lift is due to it"


@dataclass(frozen=True)
class TierMark:
    """A tier of guidance has more of a side effect, such as `false-alarms`, than the bare model."""

    tier: str
    side_effect: str
    unranks = False

    def __str__(self) -> str:
        return f"{self.tier}-adds-{self.side_effect}"

    @property
    def sentence(self) -> str:
        return f"has more {self.side_effect.replace('-', ' ')} in its {self.tier} tier than bare"


def read_marks(stored: str | Iterable[str] | None) -> list[Mark | TierMark]:
    """Read marks from their names, or from a metrics file's text. They come back sorted."""
    marks: list[Mark | TierMark] = []
    for name in sorted(set(stored.split(",") if isinstance(stored, str) else stored or ())):
        tier, adds, side_effect = name.partition("-adds-")
        try:
            marks.append(TierMark(tier, side_effect) if adds else Mark(name))
        except ValueError:
            raise BadInput(f"a result has the unknown mark {name!r}; upgrade secgauge") from None
    return marks


@dataclass(frozen=True)
class Provenance:
    """What made a table of predictions or verdicts."""

    version: str
    prompt: str | None = None
    cost_usd: float | None = 0.0
    """None if it is unknown."""
    marks: tuple[Mark, ...] = ()
    recorded_with: str | None = None
    reviews: str | None = None
    """The version of the file whose verdicts replace some of a judge's."""
    report: Mapping[str, Any] | None = None
    """For a SARIF report made elsewhere: its `path`, and the `rules` that it describes."""

    def marked(self, *marks: Mark) -> Self:
        return replace(self, marks=(*self.marks, *marks))

    def stored(self) -> dict[str, Any]:
        """As a Parquet file's metadata holds it."""
        return {key: it for key, it in vars(self).items() if it is not None or key == "cost_usd"}

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        return replace(cls(**stored), marks=tuple(map(Mark, stored["marks"])))


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if any of them is unknown."""
    known = list(costs)
    return None if None in known else math.fsum(filter(None, known))


@dataclass(frozen=True)
class JudgeIdentity:
    settings: str | None
    model: str | None = None
    """The name of the model that answered; None if no model did."""

    def same_as(self, other: Self) -> bool:
        names = {self.model, other.model} - {None}
        return self.settings == other.settings and len(names) <= 1


@dataclass(frozen=True)
class Signature:
    """The version of each thing that a score depends on. `str` gives the text that is stored."""

    data: str
    system: str
    prompt: str | None = None
    judge: str | None = None
    reviews: str | None = None
    floors: str | None = None

    def __str__(self) -> str:
        return " ".join(f"{name}={part}" for name, part in vars(self).items() if part)

    @classmethod
    def read(cls, text: str) -> Self:
        """Read the stored text of format 1, in which a part may hold spaces."""
        parts = re.split(r"(?:^| )(data|system|prompt|judge|reviews|floors)=", text)
        return cls(**{"data": "", "system": ""} | dict(zip(parts[1::2], parts[2::2], strict=True)))

    @property
    def labels_file(self) -> str | None:
        """The version of the file that takes the place of a judge, if one does."""
        return self.judge if self.judge and self.judge.startswith("labels@") else None

    def judge_identity(self, needed: bool) -> JudgeIdentity:
        """A judge that was not needed is stored under the name in its settings, which is ignored.

        A file of labels fits only one set of answers, so all such files count as one judge.
        """
        if model := re.fullmatch(r"([\w-]+)(?::(.*))?(@\w+\+\w+)", self.judge or ""):
            return JudgeIdentity(model[1] + model[3], model[2] if needed else None)
        return JudgeIdentity("labels" if self.labels_file else self.judge)
