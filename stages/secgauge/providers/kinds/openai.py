"""OpenAI's chat completions and Responses API, and the servers that imitate them."""

import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

from pydantic import model_validator

from secgauge.providers import Send, responses
from secgauge.providers.batches import BatchApi, OpenAIBatches
from secgauge.providers.caching import has_long_system, split_first_message
from secgauge.providers.failures import Transient, read_stop
from secgauge.providers.http import Api, open_client, whole_body
from secgauge.providers.logprobs import read_logprobs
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
from secgauge.providers.usage import read_amount, read_tokens

# What DeepSeek, Gemini, OpenRouter and LiteLLM add to a turn or a tool call, and want back with it.
_SENT_BACK = ("reasoning_content", "extra_content", "reasoning_details", "thinking_blocks")
# Earlier models find a shared start by themselves, and take no mark.
_TAKES_CACHE_MARKS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


class OpenAI(Batchable):
    """OpenAI, or any server with its chat API."""

    api: Literal["chat", "responses"] = "chat"
    """Chat completions, or the Responses API, which OpenAI's current models need for tools."""
    seed: int | None = None
    """The seed for sampling, where the server takes one."""
    logprobs: bool = True
    """Whether a probability is read from logprobs, where the server gives them."""
    max_tokens_field: Literal["max_completion_tokens", "max_tokens"] | None = None
    """The name under which `max_tokens` is sent. If unset, the first for OpenAI, else the other."""

    vendor_url = "https://api.openai.com/v1"
    vendor_key_env = "OPENAI_API_KEY"
    vendor_url_env = "OPENAI_BASE_URL"

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        """Without the default `api`, since the keys of stored answers have none."""
        return {k: v for k, v in super().fingerprint(*keys).items() if (k, v) != ("api", "chat")}

    def may_refuse_tools(self) -> bool:
        return self.api == "chat"

    @model_validator(mode="after")
    def _fits_the_api(self) -> Self:
        for name in ("seed", "max_tokens_field"):
            if self.api == "responses" and getattr(self, name) is not None:
                raise ValueError(f"the Responses API takes no `{name}`; remove it")
        return self


SETTINGS = OpenAI


def _body(settings: OpenAI, request: Request) -> Json:
    if settings.api == "chat":
        body, turns, text_type = _chat_body(settings, request), "messages", "text"
    else:
        body, turns, text_type = responses.body(settings, request), "input", "input_text"
    takes_marks = settings.url == settings.vendor_url and _TAKES_CACHE_MARKS.match(settings.model)
    if settings.prompt_cache and takes_marks:
        _mark_for_cache(body[turns], request, text_type)
    return body


def _mark_for_cache(turns: list[Json], request: Request, text_type: str) -> None:
    """Mark where the shared text ends. Left alone, OpenAI picks a single place."""
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    if has_long_system(request):
        turns[0]["content"] = [{"type": text_type, "text": request.system, **mark}]
    if parts := split_first_message(request):
        shared, rest = ({"type": text_type, "text": part} for part in parts)
        turns[1 if request.system else 0]["content"] = [shared | mark, rest]


def _chat_body(settings: OpenAI, request: Request) -> Json:
    own_server = settings.url == settings.vendor_url
    limit = settings.max_tokens_field or ("max_completion_tokens" if own_server else "max_tokens")
    schema = {"name": "answer", "schema": request.schema, "strict": True}
    return without_unset(
        model=settings.model,
        messages=system_message(request) + [_message(each) for each in request.messages],
        temperature=settings.temperature,
        top_p=settings.top_p,
        seed=settings.seed,
        response_format={"type": "json_schema", "json_schema": schema}
        if request.schema and settings.structured
        else None,
        **{limit: request.max_tokens or settings.max_tokens},
        **tools_and_logprobs(request),
    )


def system_message(request: Request) -> list[Json]:
    return [{"role": "system", "content": request.system}] if request.system else []


def tools_and_logprobs(request: Request) -> Json:
    return without_unset(
        tools=[{"type": "function", "function": vars(tool)} for tool in request.tools] or None,
        logprobs=None if request.top_logprobs is None else True,
        top_logprobs=request.top_logprobs,
    )


def _message(message: Message) -> Json:
    original = message.original or {}
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in message.tool_calls
    ]
    for call, original_call in zip(calls, original.get("tool_calls") or (), strict=False):
        call.update(_sent_back(original_call))
    return without_unset(
        role=message.role,
        content=message.text,
        tool_calls=calls or None,
        tool_call_id=message.tool_call_id,
        **_sent_back(original),
    )


def _sent_back(original: Json) -> Json:
    return without_unset(**{key: original.get(key) for key in _SENT_BACK})


def read(response: Json) -> Completion:
    if "output" in response and "choices" not in response:
        return replace(responses.read(response), cost_usd=_cost(response.get("usage") or {}))
    choice = response["choices"][0]
    if choice.get("error"):
        raise Transient("the server gave up in the middle of its answer")
    # A filtered answer may have no message at all.
    message = choice.get("message") or {}
    stop = Stop.REFUSED if message.get("refusal") else read_stop(choice.get("finish_reason"))
    if not message and stop is Stop.DONE:
        raise Transient("the server sent a choice with no message")
    content = message.get("content") or message.get("refusal")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    text, reasoning = split_reasoning(
        content, message.get("reasoning_content") or message.get("reasoning")
    )
    usage = response.get("usage") or {}
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=stop or Stop.DONE,
        stop_unknown=stop is None,
        tool_calls=[
            ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in message.get("tool_calls") or ()
        ],
        logprobs=read_logprobs((choice.get("logprobs") or {}).get("content")),
        usage=_usage(usage),
        cost_usd=_cost(usage),
        model=response.get("model"),
        original=message,
    )


def _usage(usage: Json) -> Usage | None:
    prompt, output, total = (
        read_amount(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total")
    )
    if prompt is not None and total is not None:
        # xAI and Gemini count reasoning in the total alone, and bill it as output.
        output = max(output or 0, total - prompt)
    cache = usage.get("prompt_tokens_details") or {}
    # DeepSeek and Moonshot have names of their own for it.
    hits = (
        cache.get("cached_tokens")
        or usage.get("prompt_cache_hit_tokens")
        or usage.get("cached_tokens")
    )
    return read_tokens(prompt, output, hits, cache.get("cache_write_tokens"))


def _cost(usage: Json) -> float | None:
    """OpenRouter's charge. With the user's own vendor key, the vendor's charge comes on top."""
    cost = read_amount(usage.get("cost"))
    if cost is None or not usage.get("is_byok"):
        return cost
    upstream = read_amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return None if upstream is None else cost + upstream


def listed_models(listing: Json) -> list[str]:
    return [model["id"] for model in listing["data"]]


_APIS = {
    "chat": Api("/chat/completions", _body, "/models", listed_models),
    "responses": Api("/responses", _body, "/models", listed_models),
}
check = _APIS["chat"].check


def connect(settings: OpenAI) -> AbstractAsyncContextManager[Send]:
    return _APIS[settings.api].connect(settings)


@asynccontextmanager
async def batches(settings: OpenAI) -> AsyncIterator[BatchApi]:
    async with open_client(settings) as client:
        yield OpenAIBatches(client, partial(whole_body, settings, _body), _APIS[settings.api].path)
