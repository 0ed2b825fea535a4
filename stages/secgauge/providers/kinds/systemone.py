"""TypeSafe's System One API, and the hosts that imitate it: a probability for each question."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from secgauge.core.errors import BadInput
from secgauge.providers import Send
from secgauge.providers.http import posting
from secgauge.providers.messages import Completion, Json, Request, Stop
from secgauge.providers.served import Served, key_for
from secgauge.providers.usage import read_amount, read_tokens

# Code takes fewer, so only what is sure to be too long is withheld. The host judges the rest.
_BYTES_PER_TOKEN = 4


class SystemOne(Served):
    """A System One model, which gives probabilities and no text."""

    model: Annotated[str, Field(min_length=1)] = "jev-1.13.0"
    requests_per_minute: PositiveFloat | None = 1200
    context: PositiveInt = 32_000
    """The most tokens in the state and its longest question."""
    max_questions: PositiveInt | None = None
    """The most questions in one request; all of a case's if unset."""

    gives_probabilities = True
    reads_text = False
    vendor_url = "https://api.typesafe.ai"
    vendor_key_env = "TYPESAFE_API_KEY"
    vendor_url_env = "TYPESAFE_BASE_URL"

    def output_limit(self) -> int:
        """It writes no text, only a few tokens for each question."""
        return 1024

    @model_validator(mode="after")
    def _no_sampling(self) -> "SystemOne":
        for key in sorted({"prompt", "temperature", "top_p", "max_tokens"} & self.model_fields_set):
            raise ValueError(f"systemone takes no `{key}`; remove it")
        return self


SETTINGS = SystemOne


def _body(settings: SystemOne, request: Request) -> Json:
    assert request.questions
    questions = {
        name: {"type": "noul", "instructions": text} for name, text in request.questions.items()
    }
    return {"model": settings.model, "state": request.state, "questions": questions}


@asynccontextmanager
async def connect(settings: SystemOne) -> AsyncIterator[Send]:
    path = "/systemone" if settings.url.endswith("/v1") else "/v1/systemone"
    async with posting(settings, path, _body) as send:

        async def send_whole(request: Request) -> Json:
            if not request.questions:
                raise BadInput("systemone answers only the pairs track; choose another kind")
            longest = max(request.questions.values(), key=len)
            size = len(json.dumps([request.state, longest], ensure_ascii=False).encode())
            if size > settings.context * _BYTES_PER_TOKEN:
                return {"declined": Stop.TOO_LONG.value, "body": f"{size} bytes were not sent"}
            return await send(request)

        yield send_whole


def read(response: Json) -> Completion:
    usage = response.get("usage") or {}
    return Completion(
        text=json.dumps({name: each["noul"] for name, each in response["answers"].items()}),
        # The API has no stop reason, so an answer with no probability in it is a fault.
        stop_unknown=True,
        usage=read_tokens(usage.get("input_tokens"), usage.get("output_tokens") or 0),
        cost_usd=read_amount(usage.get("cost")),
        model=response.get("model"),
    )


async def check(settings: SystemOne) -> str:
    key, _ = key_for(settings)
    return f"{'a' if key else 'no'} key is set; {settings.url} has no free call, so was not tried"
