"""A run that SecureVibe's harness recorded: excerpts of answers, and its classifier's labels."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, Record, read_document, unique
from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.core.validation import Folded, Word
from secgauge.providers.messages import storable
from secgauge.tracks.outputs import recorded_output
from secgauge.tracks.prevention.cases import PREDICTIONS, CaseKind
from secgauge.tracks.prevention.outcomes import Action
from secgauge.tracks.prevention.settings import SecurevibeRun, Tier
from secgauge.tracks.track import Output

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


def read_run(system: SecurevibeRun, case_ids: Sequence[str]) -> Output:
    tiers = read_tiers(system.path)
    answers = {}
    for tier, file in tiers.items():
        placed = (
            (f"{system.path}/{file.tier}.json: fixtures.{n}", it)
            for n, it in enumerate(file.fixtures)
        )
        for _, each in unique(placed, lambda each: each.id):
            if not _BLOCKED.match(each.response_excerpt or ""):
                answers[each.id, tier] = each
    asked = {case_id for case_id, _ in answers}
    if asked.isdisjoint(case_ids):
        raise BadInput(f"{system.path} answers none of the cases; use the format `securevibe`")
    classifier = tiers[Tier.BARE].classifier
    rows = []
    for case_id in case_ids:
        # What reached the model in no tier is left out, and the run is then incomplete.
        missing = {"status": Status.UNRECORDED if case_id in asked else Status.SKIPPED}
        for tier in tiers:
            row = {"case_id": case_id, "tier": tier, "repeat": 0, "classifier": classifier}
            found = answers.get((case_id, tier))
            rows.append(row | (_row(found) if found else missing))
    output = recorded_output(PREDICTIONS.frame(rows), system)
    if any(each.provider == "mock" for each in answers.values()):
        output.table.about["marks"].append("mock")
    return output


def _row(result: _Result) -> Row:
    return result.model_dump(include={"input_tokens", "output_tokens", "latency_ms"}) | {
        "status": Status.OK if result.result in _LABELS else Status.UNGRADED,
        "answer": result.response_excerpt and storable(result.response_excerpt),
        "label": result.result,
        "tool_calls": result.mcp_scan.agentic_tool_calls if result.mcp_scan else 0,
    }
