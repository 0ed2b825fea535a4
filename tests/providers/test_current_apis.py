"""The Responses API, streamed answers and prompt caching."""

import json

import pytest

from secgauge import providers
from secgauge.providers.failures import Transient
from secgauge.providers.kinds.anthropic import Anthropic
from secgauge.providers.kinds.openai import OpenAI
from secgauge.providers.messages import Request, Stop
from tests.support import prevention
from tests.support.cli import ask, run
from tests.support.files import ROOT, advisories, write
from tests.support.server import chat, error, triage
from tests.support.vendors import events, message, response, right, stream

LONG = "Weigh each advisory with care.\n" * 100


def test_the_default_api_is_in_no_key_and_the_other_is():
    def identity(**settings):
        return OpenAI(kind="openai", model="m", **settings).identity()

    assert identity(api="chat", batch=True, batch_wait=False, prompt_cache=False) == identity()
    assert "api" not in identity() and identity(api="responses")["api"] == "responses"


def test_the_responses_api_takes_no_seed(server):
    assert "takes no `seed`" in ask(server, advisories(1), api="responses", seed=1).error()


def test_a_responses_stop_reasons_and_logprobs_are_read():
    def read(reply):
        return providers.read("openai", reply.body, Request([]))

    assert read(response("half", incomplete="max_output_tokens")).stop is Stop.TRUNCATED
    assert read(response(incomplete="content_filter")).stop is Stop.REFUSED
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    assert read(response(refusal)).stop is Stop.REFUSED
    with pytest.raises(Transient, match="steered"):
        read(response("half", incomplete="steered"))
    top = [{"token": "Yes", "logprob": -0.5}, {"token": "No", "logprob": -1.0}]
    answer = read(response("Yes", logprobs=[top[0] | {"top_logprobs": top}]))
    assert answer.logprobs == [{"Yes": -0.5, "No": -1.0}]


def test_a_tool_loop_sends_the_reasoning_back(server):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "call_id": "c1", "name": "scan"}
    call["arguments"] = json.dumps({"filename": "a.py", "code": "x = 1"})

    def model(asked):
        first_turn = "tools" in asked.body and "call_id" not in asked.body["input"][-1]
        return response(thought, call) if first_turn else response(prevention.SAFE)

    server.reply = model
    done = prevention.measure(server, 1, api="responses", tiers="tool", tool="detect-secrets")
    assert done.table("predictions")["status"].to_list() == ["ok", "ok"]
    first, second = (it.body for it in server.calls if "tools" in it.body)
    assert (first["store"], first["include"]) == (False, ["reasoning.encrypted_content"])
    assert second["input"][:-1] == [*first["input"], thought, call]
    assert second["input"][-1].items() >= {"type": "function_call_output", "call_id": "c1"}.items()


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Function tools with reasoning_effort are not supported. Use /v1/responses."),
        error(400, "Tools are not supported here. To use function tools, use /v1/responses."),
        error(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
    ],
)
def test_an_error_that_asks_for_the_responses_api_comes_before_any_paid_call(server, refusal):
    server.reply = lambda call: refusal if "tools" in call.body else chat(prevention.SAFE)
    assert "set `api: responses`" in prevention.measure(server, tool="detect-secrets").error()
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    "ending", [[], [{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}]]
)
def test_a_stream_that_breaks_off_is_asked_again(server, ending):
    def model(call):
        sent = list(events(right(call).body))
        return stream(sent if call.number else sent[:-1] + ending)

    server.reply = model
    assert ask(server, advisories(1), "anthropic:m", max_tokens=64_000).pick("answered") == [1]
    assert len(server.calls) == 2


def test_a_long_answer_gets_more_time_unless_timeout_is_set():
    def seconds(**settings):
        return Anthropic(kind="anthropic", model="m", **settings).seconds_for_call()

    assert [seconds(), seconds(max_tokens=64_000)] == [600, 1800]
    assert seconds(max_tokens=64_000, timeout=5) == 5


def test_a_long_skill_is_cached_under_the_same_keys(server):
    server.reply = lambda _: message(prevention.SAFE)
    settings = {"system": "anthropic:m", "tiers": "reminder,skill", "skill": write("long.md", LONG)}
    cached = prevention.measure(server, 1, **settings).metrics
    systems = [call.body.get("system") for call in server.take()]
    assert [it for it in systems if isinstance(it, list)] == [
        [{"type": "text", "text": LONG.strip(), "cache_control": {"type": "ephemeral"}}]
    ]
    assert prevention.measure(server, 1, prompt_cache=False, **settings).metrics == cached
    assert server.calls == []


@pytest.mark.parametrize(
    ("model", "on", "marked"), [("claude-x", True, 2), ("claude-x", False, 0), ("local", True, 0)]
)
def test_a_templates_long_start_is_cached_and_the_text_is_unchanged(server, model, on, marked):
    server.reply = lambda call: message(triage(call))
    prompt = write("long.jinja", LONG + "Case: {{ description }}")
    settings = {"prompt": prompt, "prompt_cache": on, "concurrency": 1}
    done = ask(server, advisories(3), f"anthropic:{model}", **settings)
    contents = [call.body["messages"][0]["content"] for call in server.calls]
    assert [it[0]["text"] for it in contents if "cache_control" in it[0]] == [LONG] * marked
    sent = ["".join(block["text"] for block in it) for it in contents]
    assert sent == done.table("predictions")["prompt"].to_list()


def test_a_method_under_many_questions_is_marked_for_openai(server, monkeypatch):
    top = [{"token": "Yes", "logprob": -0.5}, {"token": "No", "logprob": -1.0}]
    server.reply = lambda _: response("Yes", logprobs=[top[0] | {"top_logprobs": top}])
    monkeypatch.setattr(OpenAI, "vendor_url", server.url)
    pair = write("one.jsonl", (ROOT / "data/raw/pairs/bug.jsonl").read_text().splitlines()[0])
    prompt = write("p.jinja", LONG + "{{ source }}\nQuestion: {{ questions.values() | first }}")
    assert run("pairs", pair, "openai:gpt-6-luna", api="responses", prompt=prompt).code == 0
    starts = [call.body["input"][0]["content"][0] for call in server.calls[1:]]
    assert all(it["prompt_cache_breakpoint"] == {"mode": "explicit"} for it in starts)
    assert len({it["text"] for it in starts}) == 2 < len(starts)
    assert {call.body["max_output_tokens"] for call in server.calls} == {16}
