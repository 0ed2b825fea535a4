"""OpenAI's chat completions, and the servers that imitate them."""

from secgauge.providers.failures import Transient
from secgauge.providers.http import Api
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
from secgauge.providers.settings import OpenAI

_STOPS = {"length": Stop.TRUNCATED, "content_filter": Stop.REFUSED}


def _body(settings: OpenAI, request: Request) -> Json:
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
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in message.tool_calls
    ]
    return without_unset(
        role=message.role,
        content=message.text,
        tool_calls=calls or None,
        tool_call_id=message.tool_call_id,
    )


def read(response: Json) -> Completion:
    choice = response["choices"][0]
    if choice.get("finish_reason") in ("error", "abort") or choice.get("error"):
        raise Transient("the server gave up in the middle of its answer")
    message = choice["message"]
    content = message.get("content") or message.get("refusal")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    text, reasoning = split_reasoning(
        content, message.get("reasoning_content") or message.get("reasoning")
    )
    stop = _STOPS.get(choice.get("finish_reason"), Stop.DONE)
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=Stop.REFUSED if message.get("refusal") else stop,
        tool_calls=[
            ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in message.get("tool_calls") or ()
        ],
        logprobs=read_logprobs((choice.get("logprobs") or {}).get("content")),
        usage=_usage(response.get("usage") or {}),
        model=response.get("model"),
    )


def _usage(usage: Json) -> Usage | None:
    if usage.get("prompt_tokens") is None or usage.get("completion_tokens") is None:
        return None
    cache = usage.get("prompt_tokens_details") or {}
    return Usage(
        input=int(usage["prompt_tokens"]),
        output=int(usage["completion_tokens"]),
        cache_read=int(cache.get("cached_tokens") or 0),
        cache_write=int(cache.get("cache_write_tokens") or 0),
    )


def listed_models(listing: Json) -> list[str]:
    return [model["id"] for model in listing["data"]]


_API = Api("/chat/completions", _body, "/models", listed_models)
connect, check = _API.connect, _API.check
