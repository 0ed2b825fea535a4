"""Anthropic's Messages API."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import groupby

from pydantic import PositiveInt

from secgauge.providers.batches import AnthropicBatches, BatchApi
from secgauge.providers.caching import has_long_system, split_first_message
from secgauge.providers.failures import read_stop
from secgauge.providers.http import Api, open_client, whole_body
from secgauge.providers.kinds.openai import listed_models
from secgauge.providers.message_stream import join_events
from secgauge.providers.messages import (
    Completion,
    Json,
    Message,
    Request,
    Stop,
    ToolCall,
    Usage,
    without_unset,
)
from secgauge.providers.reasoning import split_reasoning
from secgauge.providers.served import Batchable
from secgauge.providers.usage import read_tokens

# Anthropic's SDK expects this speed, and streams an answer that could take over ten minutes.
_TOKENS_A_SECOND = 128_000 / 3600
_LONGEST_UNSTREAMED = 600 * _TOKENS_A_SECOND
_CACHED = {"cache_control": {"type": "ephemeral"}}


class Anthropic(Batchable):
    """Anthropic, or any server with its Messages API."""

    max_tokens: PositiveInt = 4096

    vendor_url = "https://api.anthropic.com"
    vendor_key_env = "ANTHROPIC_API_KEY"
    vendor_url_env = "ANTHROPIC_BASE_URL"

    def seconds_for_call(self) -> float:
        if "timeout" in self.model_fields_set:
            return self.timeout
        return max(self.timeout, self.max_tokens / _TOKENS_A_SECOND)


SETTINGS = Anthropic


def _body(settings: Anthropic, request: Request) -> Json:
    # The results of one turn's tool calls must share one user message.
    turns = groupby(request.messages, lambda each: "user" if each.role == "tool" else each.role)
    body = without_unset(
        model=settings.model,
        max_tokens=settings.max_tokens,
        stream=True if settings.max_tokens > _LONGEST_UNSTREAMED else None,
        system=request.system,
        messages=[
            {"role": role, "content": [block for each in turn for block in _blocks(each)]}
            for role, turn in turns
        ],
        temperature=settings.temperature,
        top_p=settings.top_p,
        output_config={"format": {"type": "json_schema", "schema": request.schema}}
        if request.schema and settings.structured
        else None,
        tools=[
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        or None,
    )
    if settings.prompt_cache and has_long_system(request):
        body["system"] = [{"type": "text", "text": request.system, **_CACHED}]
    # Other models' servers may put something between two blocks, which would change the prompt.
    may_split = settings.prompt_cache and "claude" in settings.model
    if may_split and (parts := split_first_message(request)):
        shared, rest = ({"type": "text", "text": part} for part in parts)
        body["messages"][0]["content"][:1] = [shared | _CACHED, rest]
    return body


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"tool_use_id": message.tool_call_id, "content": message.text}
        return [{"type": "tool_result", **result}]
    original = message.original["content"] if message.original else []
    if any(block["type"] in ("thinking", "redacted_thinking") for block in original):
        # Thinking must come back unchanged and in its place. The API refuses blank text.
        return [block for block in original if block["type"] != "text" or block["text"].strip()]
    text = [{"type": "text", "text": message.text}] if message.text else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in message.tool_calls
    ]


def read(response: Json) -> Completion:
    stop = read_stop(response.get("stop_reason"))
    blocks = response["content"]
    text, reasoning = split_reasoning(
        *("".join(b[kind] for b in blocks if b["type"] == kind) for kind in ("text", "thinking"))
    )
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=stop or Stop.DONE,
        stop_unknown=stop is None,
        tool_calls=[
            ToolCall(block["id"], block["name"], json.dumps(block["input"]))
            for block in blocks
            if block["type"] == "tool_use"
        ],
        usage=read_usage(response.get("usage")),
        model=response.get("model"),
        original={"content": blocks},
    )


def read_usage(usage: Json | None) -> Usage | None:
    names = ("input", "output", "cache_read_input", "cache_creation_input")
    tokens = read_tokens(*((usage or {}).get(f"{name}_tokens") for name in names))
    if tokens is None:
        return None
    # Unlike OpenAI's, these input tokens leave the cached ones out.
    return replace(tokens, input=tokens.input + tokens.cache_read + tokens.cache_write)


def _headers(key: str | None) -> dict[str, str]:
    return without_unset(**{"anthropic-version": "2023-06-01", "x-api-key": key})


_API = Api("/v1/messages", _body, "/v1/models?limit=1000", listed_models, _headers, join_events)
connect, check = _API.connect, _API.check


@asynccontextmanager
async def batches(settings: Anthropic) -> AsyncIterator[BatchApi]:
    async with open_client(settings, _headers) as client:
        yield AnthropicBatches(client, partial(whole_body, settings, _body), _API.path)
