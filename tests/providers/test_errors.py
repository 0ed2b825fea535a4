"""Which errors and stop reasons are the model's result, and which are faults."""

import json

import pytest

from secgauge.core.errors import BadInput, Incomplete
from secgauge.providers.failures import Transient, classify
from secgauge.providers.messages import Message, Request, Tool, Usage
from secgauge.runner.caller import read_response
from tests.support.server import chat

PROSE = Request([Message("user", "go")])
ASKED = Request(PROSE.messages, schema={"properties": {"severity": {}}})
TOOLS = Request(PROSE.messages, tools=[Tool("scan", "", {})])
PROBE = Request(PROSE.messages, top_logprobs=5, max_tokens=1)
CONTEXT = "This model's maximum context length is 8192 tokens"


def body(message, code=None, **more):
    return json.dumps({"error": {"message": message, "code": code} | more})


def judge(status, text, request=ASKED):
    return classify("server", status, text, request, {}, "check the key")


@pytest.mark.parametrize(
    ("status", "text", "stop"),
    [
        (400, body("Output blocked by content filtering policy"), "refused"),
        (400, body("no", "bio_policy"), "refused"),
        (403, body("Your input was flagged", metadata={"flagged_input": "rate limit"}), "refused"),
        (200, body("Your input was flagged", 403), "refused"),
        (400, body("no", "json_validate_failed", failed_generation="credit balance"), "done"),
        (400, f"[{body('The count exceeds the maximum number of tokens allowed')}]", "too_long"),
        (400, body("input and `max_tokens` exceed context limit: 8000 + 500 > 8192"), "too_long"),
        (400, body(f"{CONTEXT} (8000 in the messages, 500 in the completion)"), "too_long"),
        (400, body(f"max_tokens is too large: 500. {CONTEXT}, 8000 input tokens"), "too_long"),
        (400, body("Please reduce the length of the messages or completion"), "too_long"),
        (400, body("Provider error", metadata={"raw": body("prompt is too long")}), "too_long"),
        (413, body("Request body too large. Max size: 8000 tokens"), "too_long"),
        (400, body("The prompt (length 90) is longer than the maximum model length"), "too_long"),
        (400, body("maximum prompt length is 8 but the request contains 9 tokens"), "too_long"),
        (422, body("`inputs` must have less than 4096 tokens. Given: 5000"), "too_long"),
        (400, body("Range of input length should be [1, 30720]"), "too_long"),
        (400, body("Prompt is too large for model with 8 maximum context length"), "too_long"),
        (400, body("Input is too long for requested model."), "too_long"),
        (400, body("prompt tokens (9) exceed model maximum (8)"), "too_long"),
        (400, body("Input tokens exceed the configured limit of 8 tokens"), "too_long"),
        (400, body("Invalid 'messages[0].content': string too long"), "too_long"),
        (400, body("too many tokens: the prompt cannot exceed 8 - received 9"), "too_long"),
        (403, body("The input (9 tokens) is longer than the model's context length"), "too_long"),
        (400, body("Input length (9 tokens) exceeds the maximum allowed length (8)"), "too_long"),
        (400, body("The context overflows. It is loaded with context length of 8"), "too_long"),
        (400, body("Content Exists Risk", "invalid_request_error"), "refused"),
        (400, body("no", "data_inspection_failed"), "refused"),
        (400, body("The system detected potentially unsafe or sensitive content"), "refused"),
        (400, body("no", innererror={"code": "ResponsibleAIPolicyViolation"}), "refused"),
        (403, body("Content violates usage guidelines"), "refused"),
    ],
)
def test_errors_that_one_case_caused_are_its_result(status, text, stop):
    assert read_response("openai", judge(status, text), ASKED).stop == stop


@pytest.mark.parametrize(
    ("status", "text", "fault"),
    [
        (500, body(CONTEXT), Transient),
        (503, body("no", "content_filter"), Transient),
        (200, body(CONTEXT, 502), Transient),
        (413, body("Request too large", "rate_limit_exceeded"), Transient),
        (413, body("Over your tokens per minute"), Transient),
        (413, "<h1>Request Entity Too Large</h1>", Transient),
        (413, body("Payload Too Large"), Transient),
        (400, body("Too many tokens, please wait before trying again."), Transient),
        (400, body("too many tokens: max tokens must be less than 4096"), BadInput),
        (403, body("Your input tokens exceed the monthly limit"), BadInput),
        (400, body(f"max_tokens is too large: 9000. {CONTEXT}, 200 input tokens"), BadInput),
        (
            400,
            body("(9 in the messages, 9000 in the completion)", "context_length_exceeded"),
            BadInput,
        ),
        (400, body("Unknown field", param="context_length_exceeded"), BadInput),
        (401, body("no", "content_policy"), BadInput),
        (500, body("tools param requires --jinja flag"), BadInput),
        (400, body("You have reached your specified API usage limits"), Incomplete),
        (429, body("no", "project_spend_limit_exceeded"), Incomplete),
        (403, body("no", "enforced_spend_limit_reached"), Incomplete),
        (400, body("no", "credit_balance_exhausted"), Incomplete),
    ],
)
def test_other_errors_are_faults_whether_fresh_or_stored(status, text, fault):
    with pytest.raises(fault):
        judge(status, text, TOOLS)
    with pytest.raises(Transient):
        read_response("openai", {"declined": "too_long", "status": status, "body": text}, TOOLS)


@pytest.mark.parametrize(
    ("sent", "message", "remedy"),
    [
        (PROBE, "max_tokens should be at least 16", "logprobs: false"),
        (TOOLS, "With reasoning_effort, tools are not supported", "reasoning_effort: none"),
        (ASKED, f"max_tokens is too large. {CONTEXT}", "lower `max_tokens`"),
    ],
)
def test_a_refused_setting_names_its_remedy(sent, message, remedy):
    with pytest.raises(BadInput, match=remedy):
        judge(400, body(message), sent)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (body("Quota", details=[{"retryDelay": "34s"}]), 34),
        (body("Please try again in 1m2.5s. See the docs"), 62.5),
        (body("Please try again in 250ms."), 0.25),
        (body("Please retry after 6 seconds."), 6),
        (body("Please try again later"), None),
    ],
)
def test_a_delay_is_read_from_the_body(text, seconds):
    with pytest.raises(Transient) as raised:
        judge(429, text)
    assert raised.value.retry_after == seconds


def test_a_proxy_may_refuse_a_request_that_is_large():
    large = Request([Message("user", "x" * 200_000)])
    stored = judge(413, "<h1>Request Entity Too Large</h1>", large)
    assert read_response("openai", stored, large).stop == "too_long"


def test_an_empty_answer_to_a_prompt_that_was_not_read_is_a_fault():
    assert read_response("openai", chat("").body, ASKED).stop == "done"
    unread = chat("").body | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    with pytest.raises(Transient, match="read none"):
        read_response("openai", unread, ASKED)


@pytest.mark.parametrize("name", ["prompt_cache_hit_tokens", "cached_tokens"])
def test_cached_tokens_under_a_vendors_own_name(name):
    response = chat("x").body
    response["usage"][name] = 90
    assert read_response("openai", response, PROSE).usage == Usage(100, 10, 90)


RESPONSES = {
    "openai": lambda text, stop: chat(text, stop).body,
    "anthropic": lambda text, stop: {
        "content": [{"type": "text", "text": text}],
        "stop_reason": stop,
    },
    "ollama": lambda text, stop: {"message": {"content": text}, "done": True, "done_reason": stop},
    "claude-cli": lambda text, stop: {"result": text, "stop_reason": stop},
    "command": lambda text, stop: {"text": text, "stop": stop},
}


@pytest.mark.parametrize("kind", RESPONSES)
@pytest.mark.parametrize("stop", [None, "novel"])
def test_without_a_known_stop_reason_only_a_whole_answer_is_kept(kind, stop):
    for request, text in [(ASKED, 'So: {"severity": "low"}'), (PROSE, "```c\nx;\n```")]:
        assert read_response(kind, RESPONSES[kind](text, stop), request).text == text
    for request, text in [(ASKED, ""), (ASKED, '{"severity": "lo'), (PROSE, ""), (PROSE, "```c\n")]:
        with pytest.raises(Transient):
            read_response(kind, RESPONSES[kind](text, stop), request)


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("openai", chat("Half", "insufficient_system_resource").body),
        ("openai", chat(5).body),
        ("anthropic", RESPONSES["anthropic"]("Half", "schema_enforcement_failed")),
        ("systemone", {"answers": {}}),
        ("command", {"text": "", "tool_calls": [{"id": "1", "name": "scan", "arguments": {}}]}),
    ],
)
def test_a_broken_response_is_a_fault(kind, response):
    with pytest.raises(Transient):
        read_response(kind, response, Request([], questions={"q": "?"}))


def test_a_filtered_choice_needs_no_message():
    response = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    response["usage"] = {"prompt_tokens": 9, "total_tokens": 9}
    completion = read_response("openai", response, ASKED)
    assert (completion.stop, completion.usage) == ("refused", Usage(9, 0))


@pytest.mark.parametrize(
    ("more", "usage", "cost"),
    [
        ({"total_tokens": 900}, Usage(100, 800), None),
        ({"total_tokens": 0, "cost": 0.5}, Usage(100, 10), 0.5),
        (
            {"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 20}},
            Usage(100, 10),
            21,
        ),
        ({"prompt_tokens": float("inf"), "cost": float("nan")}, None, None),
        ({"prompt_tokens": 10**30}, None, None),
        ({"completion_tokens": -1, "cost": -1}, None, None),
    ],
)
def test_usage_counts_hidden_reasoning_and_is_never_absurd(more, usage, cost):
    response = chat("x").body
    response["usage"] |= more
    completion = read_response("openai", response, ASKED)
    assert (completion.usage, completion.cost_usd) == (usage, cost)
