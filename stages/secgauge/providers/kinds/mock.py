"""A stand-in that reads nothing of the question. Its scores are never ranked."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from secgauge.providers import Send
from secgauge.providers.messages import Completion, Json, Request
from secgauge.providers.reasoning import split_reasoning
from secgauge.providers.settings import Model


class Mock(Model):
    """Gives one reply to everything, to try a setup without a model."""

    reply: str | None = None
    """The text of every answer. If unset, the simplest answer that fits the request."""

    is_mock = True
    main_setting = "reply"


SETTINGS = Mock


@asynccontextmanager
async def connect(settings: Mock) -> AsyncIterator[Send]:
    async def send(request: Request) -> Json:
        if settings.reply is not None:
            return {"text": settings.reply}
        return {"text": json.dumps(_simplest(request.schema or {}))}

    yield send


def _simplest(schema: Json) -> object:
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: _simplest(each) for name, each in schema["properties"].items()}
    return {"array": [], "number": 0, "integer": 0, "boolean": False}.get(
        schema.get("type", ""), ""
    )


def read(response: Json) -> Completion:
    text, reasoning = split_reasoning(response["text"])
    return Completion(text=text, reasoning=reasoning, cost_usd=0.0)


async def check(settings: Mock) -> str:
    return "needs nothing"
