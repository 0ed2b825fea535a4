"""Ollama's own API, the only one through which it can be kept from cutting a prompt."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import PositiveInt

from secgauge.providers import Send
from secgauge.providers.failures import Transient, read_stop
from secgauge.providers.http import Api
from secgauge.providers.kinds.openai import system_message, tools_and_logprobs
from secgauge.providers.logprobs import read_logprobs
from secgauge.providers.messages import (
    Completion,
    Json,
    Message,
    Request,
    Stop,
    ToolCall,
    without_unset,
)
from secgauge.providers.reasoning import split_reasoning
from secgauge.providers.served import Served
from secgauge.providers.usage import read_amount, read_tokens

# Ollama ends an answer that repeats one token 30 times, and does not say why.
_STUCK = re.compile(r"(?:(\S{1,30})(?:\s*\1){25}\s*|\s{25})\Z")


class Ollama(Served):
    """A model that Ollama serves."""

    seed: int | None = None
    """The seed for sampling."""
    logprobs: bool = True
    """Whether a probability is read from logprobs, where the server gives them."""
    context: PositiveInt = 8192
    """The context's size in tokens. Always sent, since Ollama's default depends on the machine."""

    vendor_url = "http://127.0.0.1:11434"
    vendor_key_env = "OLLAMA_API_KEY"
    vendor_url_env = "OLLAMA_HOST"

    @classmethod
    def url_from_environment(cls) -> str | None:
        host = super().url_from_environment()
        if host is None or "://" in host:
            return host
        return f"http://{host}" if re.search(r":\d+$", host) else f"http://{host}:11434"


SETTINGS = Ollama


def _body(settings: Ollama, request: Request) -> Json:
    return without_unset(
        model=settings.model,
        messages=system_message(request) + [_message(each) for each in request.messages],
        stream=False,
        truncate=False,
        shift=False,
        format=request.schema if settings.structured else None,
        options=without_unset(
            num_ctx=settings.context,
            num_predict=request.max_tokens or settings.max_tokens,
            temperature=settings.temperature,
            top_p=settings.top_p,
            seed=settings.seed,
        ),
        **tools_and_logprobs(request),
    )


def _message(message: Message) -> Json:
    calls = [
        {"id": call.id, "function": {"name": call.name, "arguments": json.loads(call.arguments)}}
        for call in message.tool_calls
    ]
    return without_unset(
        role=message.role,
        content=message.text,
        thinking=(message.original or {}).get("thinking"),
        tool_calls=calls or None,
        tool_call_id=message.tool_call_id,
    )


def read(response: Json) -> Completion:
    done = response["done"]
    if not done and not _STUCK.search(response["message"].get("content", "")[-1000:]):
        raise Transient("Ollama stopped in the middle of its answer")
    message = response["message"]
    text, reasoning = split_reasoning(message.get("content"), message.get("thinking"))
    usage = read_tokens(response.get("prompt_eval_count", 0), response.get("eval_count", 0))
    stop = read_stop(response.get("done_reason")) if done else Stop.TRUNCATED
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=stop or Stop.DONE,
        stop_unknown=stop is None,
        tool_calls=[
            ToolCall(
                call.get("id") or f"call_{number}",
                call["function"]["name"],
                json.dumps(call["function"]["arguments"]),
            )
            for number, call in enumerate(message.get("tool_calls") or ())
        ],
        logprobs=read_logprobs(response.get("logprobs")),
        usage=usage if done else None,
        model=response.get("model"),
        original=message,
    )


_API = Api("/api/chat", _body, "/api/tags", lambda tags: [m["name"] for m in tags["models"]])
check = _API.check


@asynccontextmanager
async def connect(settings: Ollama) -> AsyncIterator[Send]:
    options = (settings.extra or {}).get("options")
    context = read_amount(options.get("num_ctx")) if isinstance(options, dict) else None
    async with _API.connect(settings) as send:

        async def send_whole(request: Request) -> Json:
            response = await send(request)
            # A server too old to know `truncate` cuts the prompt to fit and says nothing.
            tokens_read = read_amount(response.get("prompt_eval_count")) or 0
            if tokens_read >= (context or settings.context) - 1:
                return {"declined": Stop.TOO_LONG.value, "body": response}
            return response

        yield send_whole
