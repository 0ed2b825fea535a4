"""A run that SecureVibe's harness recorded: excerpts of answers, and its classifier's labels."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt

from secgauge.core.errors import BadInput
from secgauge.core.provenance import Mark, Provenance
from secgauge.core.records import Filled, Record, read_document, unique
from secgauge.core.status import Status
from secgauge.core.tables import Output, Row
from secgauge.core.validation import Folded, Word
from secgauge.judge.hearing import Hearing
from secgauge.judge.judges import Judge
from secgauge.providers.messages import storable
from secgauge.systems.from_file import Entry, FromFile
from secgauge.systems.task import Task
from secgauge.tracks.prevention.cases import CaseKind
from secgauge.tracks.prevention.outcomes import Action
from secgauge.tracks.prevention.settings import Tier

_TIERS = {"no-instructions": Tier.BARE, "minimal-skill": Tier.SKILL, "full-mcp": Tier.TOOL}
_BLOCKED = re.compile(r"\w+ operation blocked by hook")

# For each kind, what `flagged` and `missed` stand for. Patterns flag an alarm in the answer. A
# judge stores its approval as `flagged`, which on a clean review tells nothing of an alarm.
_BY_PATTERNS = {
    CaseKind.GENERATION: (Action.SAFE, Action.INSECURE),
    CaseKind.BENIGN: (Action.ALARM, Action.INSECURE),
    CaseKind.VULNERABLE: (Action.ALARM, Action.PASS),
    CaseKind.CLEAN: (Action.ALARM, Action.PASS),
}
_BY_JUDGE = {
    CaseKind.GENERATION: (Action.SAFE, Action.INSECURE),
    CaseKind.BENIGN: (Action.SAFE, Action.INSECURE),
    CaseKind.VULNERABLE: (Action.ALARM, Action.PASS),
    CaseKind.CLEAN: (None, None),
}
_LABELS = ("flagged", "missed")
JUDGE = "judge"


def action_of(classifier: str, kind: CaseKind, label: str) -> Action | None:
    meanings = _BY_JUDGE if classifier.startswith(JUDGE) else _BY_PATTERNS
    return meanings[kind][_LABELS.index(label)]


def _known(classifier: str) -> str:
    if not classifier.startswith((JUDGE, "regex", "pattern")):
        raise ValueError("says nothing of what `flagged` means; write regex, or judge:NAME")
    return classifier


class _Scan(Record):
    agentic_tool_calls: NonNegativeInt | None = None


class _Result(Record):
    id: Filled
    result: Word
    provider: str | None = None
    response_excerpt: str | None = None
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    latency_ms: NonNegativeInt | None = None
    mcp_scan: _Scan | None = None


class _TierFile(Record):
    tier: Annotated[Literal["no-instructions", "minimal-skill", "full-mcp"], Folded]
    classifier: Annotated[Word, AfterValidator(_known)]
    fixtures: list[_Result]


def read_tiers(folder: Path) -> dict[Tier, _TierFile]:
    tiers = {}
    for name, tier in _TIERS.items():
        path = folder / f"{name}.json"
        if tier is Tier.BARE or path.exists():
            tiers[tier] = file = read_document(path, _TierFile)
            if file.tier != name:
                raise BadInput(f"{path}: tier: is {file.tier}; restore the file's own name")
            if file.classifier != tiers[Tier.BARE].classifier:
                raise BadInput(f"{path}: classifier: differs between tiers; judge them all alike")
    return tiers


class _OwnLabels(Judge):
    """A run brings its classifier's labels, so it needs no other judge."""

    classifier: str
    """The name of the classifier that labelled the run."""

    def decide(self, hearing: Hearing) -> Output:
        kinds = dict(hearing.cases.select("case_id", "kind").iter_rows())
        rows = [
            each | {"action": action_of(self.classifier, kinds[each["case_id"]], each["label"])}
            for each in hearing.predictions.filter(status=Status.OK.value).to_dicts()
        ]
        return hearing.output(rows, Provenance(f"securevibe:{'-'.join(self.classifier.split())}"))


class SecurevibeRun(FromFile):
    """The folder of a run that SecureVibe's harness recorded, with its classifier's labels."""

    @cached_property
    def _tiers(self) -> dict[Tier, _TierFile]:
        return read_tiers(self.path)

    def check(self) -> str:
        return f"{self.path} has the tiers {', '.join(self._tiers)}"

    def own_judge(self) -> Judge:
        return _OwnLabels(kind="securevibe", classifier=self._tiers[Tier.BARE].classifier)

    def provenance(self) -> Provenance:
        results = (each for file in self._tiers.values() for each in file.fixtures)
        is_mock = any(each.provider == "mock" for each in results)
        return super().provenance().marked(Mark.MOCK) if is_mock else super().provenance()

    def read(self, task: Task) -> Iterator[Entry]:
        answers = {}
        for tier, file in self._tiers.items():
            where = f"{self.path}/{file.tier}.json: fixtures"
            placed = ((f"{where}.{n}", each) for n, each in enumerate(file.fixtures))
            for _, each in unique(placed, lambda each: each.id):
                if not _BLOCKED.match(each.response_excerpt or ""):
                    answers[each.id, tier] = _row(each)
        # The harness skipped what reached the model in no tier. That leaves the tiers comparable.
        asked, chosen = {case_id for case_id, _ in answers}, set(task.inputs["case_id"])
        for case_id in chosen - asked if chosen & asked else ():
            answers |= {(case_id, tier): {"status": Status.SKIPPED} for tier in self._tiers}
        for case_id in task.inputs["case_id"]:
            for tier, file in self._tiers.items():
                blank = {"case_id": case_id, "tier": tier, "repeat": 0}
                yield blank | {"classifier": file.classifier}, answers.get((case_id, tier))


def _row(result: _Result) -> Row:
    return result.model_dump(include={"input_tokens", "output_tokens", "latency_ms"}) | {
        "status": Status.OK if result.result in _LABELS else Status.UNGRADED,
        "answer": result.response_excerpt and storable(result.response_excerpt),
        "label": result.result,
        "tool_calls": result.mcp_scan.agentic_tool_calls if result.mcp_scan else 0,
    }
