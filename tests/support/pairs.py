"""Small pairs, predictions for them, and replies of stand-in servers."""

import math
import re

from tests.support.cli import run
from tests.support.files import jsonl
from tests.support.server import Reply, chat


def pair(number, before=True, after=False, **changes):
    """A faulty side says so, so that a stand-in model can be right."""
    sides = {
        side: {
            "source": f"def f{number}(): return {'flaw' if label else 'fine'}{n}",
            "label": label,
        }
        for n, (side, label) in enumerate({"before": before, "after": after}.items())
    }
    head = {"id": f"p{number:04}", "domain": "bug", "language": "python"}
    return head | {"repository": f"r{number}"} | sides | changes


def pairs(count, **changes):
    return jsonl("pairs.jsonl", (pair(number, **changes) for number in range(count)))


def scored(rows, record=None, **settings):
    """Each row is a pair: its two labels, and for each side a score or the keys of a prediction."""
    data = jsonl("pairs.jsonl", (pair(n, *row[:2], **record or {}) for n, row in enumerate(rows)))
    said = [
        {"id": f"p{n:04}", "side": side} | (each if isinstance(each, dict) else {"score": each})
        for n, row in enumerate(rows)
        for side, each in zip(("before", "after"), row[2:], strict=True)
        if each is not None
    ]
    return run("pairs", data, f"predictions:{jsonl('said.jsonl', said)}", **settings)


def chance(source, question):
    return 0.9 if ("flaw" in source) != (question == "does_what_it_claims") else 0.1


def system_one(call):
    source = call.body["state"]["source"]
    answers = {q: {"type": "noul", "noul": chance(source, q)} for q in call.body["questions"]}
    usage = {"input_tokens": 1000, "output_tokens": 8}
    return Reply({"model": "jev-1.13.0", "answers": answers, "usage": usage})


def with_logprobs(call):
    question = "does_what_it_claims" if "promise" in call.prompt else "other"
    yes = chance(re.sub(r"(?s)</method>.*", "", call.prompt), question)
    top = [("Yes", yes / 4), (" yes", yes / 4), ("No", (1 - yes) / 2), ("The", 0.1)]
    tokens = [{"token": token, "logprob": math.log(p)} for token, p in top]
    reply = chat("The", finish="length")
    reply.body["choices"][0]["logprobs"] = {"content": [tokens[3] | {"top_logprobs": tokens}]}
    return reply
