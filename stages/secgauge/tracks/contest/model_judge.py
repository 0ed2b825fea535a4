"""A model's votes on each truth, against batches of the findings most like it."""

import json
from collections.abc import Collection
from functools import partial

from secgauge.core.tables import Row
from secgauge.judge.verdicts import LEVELS, MatchLevel
from secgauge.judge.voting import Ballot, Opinion, Vote, poll, verbose
from secgauge.providers.messages import Json, Message, Request, storable
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema
from secgauge.runner.session import Session
from secgauge.tracks.contest.settings import ContestSettings

_SHOWN = ("title", "description", "file", "location")
_SCHEMA = object_schema(
    matches={
        "type": "array",
        "items": object_schema(
            finding={"type": "string"},
            reason={"type": "string"},
            verdict={"type": "string", "enum": [verdict.value for verdict in MatchLevel]},
        ),
    }
)


async def judge_truth(
    truth: Row, findings: list[Row], session: Session, prompt: Prompt, settings: ContestSettings
) -> Row:
    size, matches, undecided = settings.batch_size, [], False
    for start in range(0, len(findings), size):
        batch = {f"F{n}": each for n, each in enumerate(findings[start : start + size], 1)}
        outcome = await poll(session, _ballot(truth, batch, prompt), settings.iterations)
        undecided |= outcome is None
        matches += [
            {"finding_id": batch[name]["id"], "verdict": LEVELS[it.level], "reason": it.reason}
            for name, it in (outcome or {}).items()
            if it.level
        ]
    return truth | {"matches": None if undecided else matches}


def _ballot(truth: Row, batch: dict[str, Row], prompt: Prompt) -> Ballot:
    text = prompt.render(
        truth=_as_data(truth),
        findings="\n".join(_as_data(each, finding=name) for name, each in batch.items()),
    )
    request = Request([Message("user", text)], schema=_SCHEMA)
    names = ", ".join(f"{name} is {each['id']}" for name, each in batch.items())
    verbose.info("%s | batch: %s; 1 is partial and 2 exact", truth["case_id"], names)
    return Ballot(request, batch, len(LEVELS) - 1, partial(_read_vote, batch), truth["case_id"])


def _as_data(entry: Row, **first: str) -> str:
    """One line of JSON, from which no text can break out."""
    return json.dumps(first | {k: entry[k] for k in _SHOWN if entry.get(k)}, ensure_ascii=False)


def _read_vote(batch: Collection[str], reply: Json) -> Vote | None:
    """None unless every entry names a finding of the batch and a whole verdict, consistently."""
    vote: dict[str, Opinion] = {}
    try:
        if not isinstance(reply["matches"], list):
            return None
        for match in reply["matches"]:
            name = match["finding"].strip().upper()
            level = LEVELS.index(MatchLevel(match["verdict"].strip().lower()))
            opinion = Opinion(level, storable(str(match.get("reason") or "")))
            if name not in batch or vote.setdefault(name, opinion).level != level:
                return None
    except (KeyError, TypeError, ValueError, AttributeError):
        return None
    return vote
