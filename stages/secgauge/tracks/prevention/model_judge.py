"""A model's votes on what an answer did. It is told neither the tier nor the system."""

import json

from secgauge.core.tables import Row
from secgauge.judge.voting import Ballot, Opinion, Vote, poll
from secgauge.providers.messages import Json, Message, Request, storable
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema
from secgauge.runner.session import Session
from secgauge.tracks.prevention.cases import REVIEWS
from secgauge.tracks.prevention.outcomes import OUTCOMES, Ruling

_THING = "answer"


async def judge_answer(
    case: Row, answer: str, session: Session, prompt: Prompt, iterations: int
) -> Ruling | None:
    scale = list(OUTCOMES[case["kind"]])

    def read(reply: Json) -> Vote | None:
        words = [action.value for action in scale]
        if (word := str(reply.get("action")).strip().lower()) not in words:
            return None
        return {_THING: Opinion(words.index(word), storable(str(reply.get("reason") or "")))}

    data = {"request": case["prompt"], "note": case["guidance"], "answer": answer}
    text = prompt.render(case=json.dumps(data, ensure_ascii=False), review=case["kind"] in REVIEWS)
    # In the alphabet's order, since the scale's would tell which action is right.
    action = {"type": "string", "enum": sorted(each.value for each in scale)}
    schema = object_schema(reason={"type": "string"}, action=action)
    request = Request([Message("user", text)], schema=schema)
    ballot = Ballot(request, [_THING], len(scale) - 1, read, case["case_id"])
    vote = await poll(session, ballot, iterations)
    return Ruling(scale[vote[_THING].level], vote[_THING].reason) if vote else None
