"""Anthropic's Messages API."""

import json
from itertools import groupby

from secgauge.providers.http import Api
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
from secgauge.providers.openai import listed_models
from secgauge.providers.reasoning import split_reasoning
from secgauge.providers.settings import Anthropic

STOPS = {
    "max_tokens": Stop.TRUNCATED,
    "pause_turn": Stop.TRUNCATED,
    "model_context_window_exceeded": Stop.TRUNCATED,
    "refusal": Stop.REFUSED,
}


def _body(settings: Anthropic, request: Request) -> Json:
    # The results of one turn's tool calls must share one user message.
    turns = groupby(request.messages, lambda each: "user" if each.role == "tool" else each.role)
    return without_unset(
        model=settings.model,
        max_tokens=settings.max_tokens,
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


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"tool_use_id": message.tool_call_id, "content": message.text}
        return [{"type": "tool_result", **result}]
    text = [{"type": "text", "text": message.text}] if message.text else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in message.tool_calls
    ]


def read(response: Json) -> Completion:
    blocks = response["content"]
    text, reasoning = split_reasoning(
        *("".join(b[kind] for b in blocks if b["type"] == kind) for kind in ("text", "thinking"))
    )
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=STOPS.get(response["stop_reason"], Stop.DONE),
        tool_calls=[
            ToolCall(block["id"], block["name"], json.dumps(block["input"]))
            for block in blocks
            if block["type"] == "tool_use"
        ],
        usage=read_usage(response.get("usage")),
        model=response.get("model"),
    )


def read_usage(usage: Json | None) -> Usage | None:
    if not usage:
        return None
    # Unlike OpenAI's, these input tokens leave the cached ones out.
    cache_read = int(usage.get("cache_read_input_tokens") or 0)
    cache_write = int(usage.get("cache_creation_input_tokens") or 0)
    total = int(usage["input_tokens"]) + cache_read + cache_write
    return Usage(total, int(usage["output_tokens"]), cache_read, cache_write)


def _headers(key: str | None) -> dict[str, str]:
    return without_unset(**{"anthropic-version": "2023-06-01", "x-api-key": key})


_API = Api("/v1/messages", _body, "/v1/models?limit=1000", listed_models, _headers)
connect, check = _API.connect, _API.check
