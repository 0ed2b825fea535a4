"""Asking a model to decide unreviewed pairs. Unlike a system, it sees both sides and the fix."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.kinds import Kinds
from secgauge.core.records import unique
from secgauge.judge.voting import Ballot, Opinion, Vote, poll
from secgauge.mining.review_file import ReviewFile
from secgauge.providers import PROVIDERS
from secgauge.providers.messages import Json, Message, Request, storable
from secgauge.providers.settings import Model
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.tracks import pairs as pairs_track
from secgauge.tracks.pairs.reading import read_pairs
from secgauge.tracks.pairs.records import PairRecord
from secgauge.tracks.pairs.reviews import Review
from secgauge.tracks.pairs.settings import Pairs

MODELS = Kinds({}, (PROVIDERS, lambda it: it.SETTINGS if it.SETTINGS.reads_text else None))

_PROMPT = Path(pairs_track.__file__).with_name("review.jinja")
# In this order, votes that are split between the ends and the middle give `unsure`.
_LEVELS = ["clean", "unsure", "faulty"]
_SCHEMA = object_schema(reason={"type": "string"}, verdict={"type": "string", "enum": _LEVELS})
_MOST_OTHER_FUNCTIONS = 30
_NOTE_CHARS = 500


@dataclass(frozen=True)
class Outcome:
    counts: dict[str, int]
    """How many of the unreviewed pairs had each result."""
    cost_usd: float | None


def review(data: Path, out: Path, model: Model, runner: Runner) -> Outcome:
    """Add to `out` the model's verdict on each unreviewed pair that has none there."""
    if model.repeats % 2 == 0:
        raise BadInput("repeats: an even number of votes can tie; choose an odd one")
    pairs = _read(data)
    file = ReviewFile(out, {str(pair.id) for pair in pairs})
    prompt, session = (
        Prompt(model.prompt or _PROMPT, ["pair"], ["domain"]),
        Session.live(model, runner),
    )
    unreviewed = [pair for pair in pairs if pair.unreviewed]
    undecided = [pair for pair in unreviewed if pair.id not in file.decided]
    # With no change to look at, a model would call every such function clean.
    asked = [pair for pair in undecided if _is_changed(pair)]
    changed_by = defaultdict(list)
    for pair in filter(_is_changed, pairs):
        changed_by[_fix_commit(pair)].append(pair)

    async def ask(pair: PairRecord) -> Opinion | None:
        others = changed_by[_fix_commit(pair)] if _fix_commit(pair) else []
        text = prompt.render(pair=_as_data(pair, others), domain=pair.domain)
        request = Request([Message("user", text)], schema=_SCHEMA)
        ballot = Ballot(request, ["verdict"], len(_LEVELS) - 1, _read_vote, str(pair.id))
        vote = await poll(session, ballot, model.repeats)
        return vote["verdict"] if vote else None

    opinions = session.ask_each(asked, ask)
    name = session.identity.get("model") or model.kind
    verdicts = [_LEVELS[each.level] if each else None for each in opinions]
    file.add(
        Review.model_validate({"id": pair.id, "verdict": verdict, "model": name, "note": it.reason})
        for pair, it, verdict in zip(asked, opinions, verdicts, strict=True)
        if it and verdict != "unsure"
    )
    counts = {
        "decided before": len(unreviewed) - len(undecided),
        "faulty": verdicts.count("faulty"),
        "clean": verdicts.count("clean"),
        "still open: the model is unsure": verdicts.count("unsure"),
        "still open: no usable answer": verdicts.count(None),
        "still open: no change to show the model": len(undecided) - len(asked),
    }
    return Outcome(counts, session.provenance(prompt.digest).cost_usd)


def _read(data: Path) -> list[PairRecord]:
    records = read_pairs(Pairs.model_validate({"path": data, "all_fixes": True}))
    if not any(pair.unreviewed for _, pair in records):
        raise BadInput(f"{data} has no unreviewed pair; give a file that `secgauge mine` wrote")
    for where, pair in records:
        if not pair.id:
            raise BadInput(f"{where}: id: missing; add it, since a review names its pair")
    return [pair for _, pair in unique(records, lambda pair: pair.id)]


def _is_changed(pair: PairRecord) -> bool:
    return pair.before.source != pair.after.source


def _part(evidence: Any, key: str) -> Any:
    """A user's own pairs may have evidence of any shape."""
    return evidence.get(key) if isinstance(evidence, dict) else None


def _fix_commit(pair: PairRecord) -> str:
    return str(_part(_part(pair.evidence, "after"), "commit") or "")


def _as_data(pair: PairRecord, same_fix: Sequence[PairRecord]) -> str:
    """What the model sees of a pair, as JSON, from which no text can break out."""
    before, after = (side.source.split("\n") for side in (pair.before, pair.after))
    others = [f"{each.path}: {each.name}" for each in same_fix if each is not pair]
    shown = {
        "commit_subject": _part(pair.evidence, "subject"),
        "advisories": _part(pair.evidence, "advisories"),
        "cwe": pair.cwe,
        "other_functions_changed": others[:_MOST_OTHER_FUNCTIONS],
        "path": pair.path,
        "name": pair.name,
        "before": before,
        "change": list(unified_diff(before, after, "before", "after", lineterm="")),
    }
    return json.dumps({key: value for key, value in shown.items() if value}, indent=0, default=str)


def _read_vote(reply: Json) -> Vote | None:
    verdict = str(reply.get("verdict")).strip().lower()
    if verdict not in _LEVELS:
        return None
    reason = " ".join(storable(str(reply.get("reason") or "")).split())
    return {"verdict": Opinion(_LEVELS.index(verdict), reason[:_NOTE_CHARS])}
