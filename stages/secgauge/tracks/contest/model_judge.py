"""A model's votes on each truth, against batches of the findings most like it."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest

from secgauge.core.tables import Row
from secgauge.judge.verdicts import LEVELS, MatchLevel
from secgauge.judge.voting import Ballot, Opinion, Vote, poll, verbose
from secgauge.providers.messages import Json, Message, Request, storable
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema
from secgauge.runner.session import Session
from secgauge.tracks.contest.contests import Contest
from secgauge.tracks.contest.settings import ContestSettings
from secgauge.tracks.contest.shortlist import possible_duplicates, shortlists

log = logging.getLogger(__name__)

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


@dataclass(frozen=True)
class Voting:
    """A model judge at work."""

    session: Session
    prompt: Prompt
    settings: ContestSettings

    def verdicts(self, contests: list[Contest]) -> list[Row]:
        """Judge each truth's shortlist, then look for duplicates of the truths that matched."""
        size = self.settings.shortlist
        questions = [each for contest in contests for each in shortlists(contest, size)]
        rows = self.session.ask_each(questions, lambda each: self._judge(*each))
        matches: defaultdict[str, dict[str, list[Row]]] = defaultdict(dict)
        for row in rows:
            if row["matches"]:
                matches[row["contest"]][row["truth_id"]] = row["matches"]
        self.session.ask_each(
            [contest for contest in contests if contest.name in matches],
            lambda contest: self._add_duplicates(contest, matches[contest.name]),
        )
        return rows

    async def _judge(self, truth: Row, findings: list[Row]) -> Row:
        iterations = self.settings.iterations
        found = [await self._poll(truth, batch, iterations) for batch in self._batches(findings)]
        matches = [match for each in found for match in each or ()]
        return truth | {"matches": None if None in found else matches}

    async def _add_duplicates(self, contest: Contest, matches: dict[str, list[Row]]) -> None:
        """Add to each truth's `matches` the findings that restate it and missed its shortlist.

        This may cost as many votes as it would take to judge all the findings against one truth.
        The truths take turns, likeliest batch first. Most batches hold no duplicate, so a batch
        gets further votes only if the first one sees a match.
        """
        iterations = self.settings.iterations
        majority = iterations // 2 + 1
        votes_left = majority * len(self._batches(contest.findings))
        matched = {name: {it["finding_id"] for it in each} for name, each in matches.items()}
        queues = [
            [(truth, batch) for batch in self._batches(findings)]
            for truth, findings in possible_duplicates(contest, matched, self.settings.shortlist)
        ]
        for truth, batch in filter(None, chain.from_iterable(zip_longest(*queues))):
            if votes_left < majority:
                break
            batch = sorted(batch, key=lambda finding: finding["id"])
            found = await self._poll(truth, batch, 1)
            votes_left -= majority if found else 1
            if found != []:
                found = await self._poll(truth, batch, iterations)
            if found is None and self.session.runner.dry is None:
                log.warning(
                    "%s: the judge gave no usable vote on %d findings that may be duplicates",
                    truth["case_id"],
                    len(batch),
                )
            matches[truth["truth_id"]] += found or []

    def _batches(self, findings: list[Row]) -> list[list[Row]]:
        size = self.settings.batch_size
        return [findings[start : start + size] for start in range(0, len(findings), size)]

    async def _poll(self, truth: Row, findings: list[Row], iterations: int) -> list[Row] | None:
        """The matches among these findings, or None if the votes leave one undecided."""
        batch = {f"F{n}": each for n, each in enumerate(findings, 1)}
        outcome = await poll(self.session, _ballot(truth, batch, self.prompt), iterations)
        if outcome is None:
            return None
        return [
            {"finding_id": batch[name]["id"], "verdict": LEVELS[it.level], "reason": it.reason}
            for name, it in outcome.items()
            if it.level
        ]


def _ballot(truth: Row, batch: dict[str, Row], prompt: Prompt) -> Ballot:
    # Lines are shown only for a truth with a file, so that stored votes on the others still count.
    keys = (*_SHOWN, "line", "end_line") if truth.get("file") else _SHOWN
    text = prompt.render(
        truth=_as_data(truth, keys),
        findings="\n".join(_as_data(each, keys, finding=name) for name, each in batch.items()),
    )
    request = Request([Message("user", text)], schema=_SCHEMA)
    names = ", ".join(f"{name} is {each['id']}" for name, each in batch.items())
    verbose.info("%s | batch: %s; 1 is partial and 2 exact", truth["case_id"], names)
    return Ballot(request, batch, len(LEVELS) - 1, partial(_read_vote, batch), truth["case_id"])


def _as_data(entry: Row, keys: Collection[str], **first: str) -> str:
    """One line of JSON, from which no text can break out."""
    return json.dumps(first | {k: entry[k] for k in keys if entry.get(k)}, ensure_ascii=False)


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
