"""OpenAI's Responses API: a request's body, and reading the response."""

from secgauge.providers.failures import Transient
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
from secgauge.providers.usage import read_tokens

_LOWEST_LIMIT = 16
_INCOMPLETE = {"max_output_tokens": Stop.TRUNCATED, "content_filter": Stop.REFUSED}


def body(settings: Served, request: Request) -> Json:
    system = [{"role": "system", "content": request.system}] if request.system else []
    schema = {"type": "json_schema", "name": "answer", "schema": request.schema, "strict": True}
    include = []
    if request.tools:
        # The vendor stores nothing, so the model's reasoning has to travel with the next turn.
        include.append("reasoning.encrypted_content")
    if request.top_logprobs is not None:
        include.append("message.output_text.logprobs")
    return without_unset(
        model=settings.model,
        input=system + [item for message in request.messages for item in _items(message)],
        temperature=settings.temperature,
        top_p=settings.top_p,
        max_output_tokens=_LOWEST_LIMIT if request.max_tokens else settings.max_tokens,
        text={"format": schema} if request.schema and settings.structured else None,
        # Unlike the chat API, this one would hold a tool to the strict subset of JSON Schema.
        tools=[{"type": "function", "strict": False, **vars(it)} for it in request.tools] or None,
        top_logprobs=request.top_logprobs,
        include=include or None,
        store=False,
    )


def _items(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"call_id": message.tool_call_id, "output": message.text}
        return [{"type": "function_call_output", **result}]
    if message.original:
        return list(message.original["output"])
    return [{"role": message.role, "content": message.text}]


def read(response: Json) -> Completion:
    items = response["output"]
    messages = [item for item in items if item["type"] == "message"]
    # A model may say what it is about to do before it answers.
    answers = [it for it in messages if it.get("phase") != "commentary"] or messages
    parts = [part for message in answers for part in message["content"]]
    thoughts = [
        part["text"]
        for item in items
        if item["type"] == "reasoning"
        for part in item.get("content") or item.get("summary") or ()
    ]
    text, reasoning = split_reasoning(
        "".join(part.get("text") or part.get("refusal") or "" for part in parts),
        "\n".join(thoughts),
    )
    stop = _stop(response)
    usage = response.get("usage") or {}
    cache = usage.get("input_tokens_details") or {}
    return Completion(
        text=text,
        reasoning=reasoning,
        stop=Stop.REFUSED if any(part["type"] == "refusal" for part in parts) else stop,
        tool_calls=[
            ToolCall(item["call_id"], item["name"], item["arguments"])
            for item in items
            if item["type"] == "function_call"
        ],
        logprobs=read_logprobs([token for part in parts for token in part.get("logprobs") or ()]),
        usage=read_tokens(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            cache.get("cached_tokens"),
            cache.get("cache_write_tokens"),
        ),
        model=response.get("model"),
        original={"output": items},
    )


def _stop(response: Json) -> Stop:
    if response["status"] == "completed":
        return Stop.DONE
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason not in _INCOMPLETE:
        raise Transient(f"the server did not finish its answer ({reason or response['status']})")
    return _INCOMPLETE[reason]
