"""The vendors' own SDKs accept the stand-ins' answers, and send what secgauge sends."""

import json

import anthropic
import openai
import pytest

from secgauge.providers.message_stream import join_events
from tests.support.cli import ask
from tests.support.files import advisories
from tests.support.server import error
from tests.support.vendors import Vendor, events, message, response, right, stream

STRICT = {"api_key": "key", "max_retries": 0, "_strict_response_validation": True}


@pytest.fixture
def vendor(server):
    server.reply = Vendor()
    server.reply.page_size = 1
    return server.reply


def mixed(call):
    return [right(call), error(400, "bad"), None][call.number]


def sent_by_secgauge(server, vendor, system, **settings):
    """The one batch of a run of three cases, and the run's calls."""
    assert ask(server, advisories(3), system, batch=True, **settings).code == 0
    vendor.model = mixed
    return vendor.batches["batch_0"], server.take()


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_openais_sdk_runs_a_batch(server, vendor, api):
    ours, our_calls = sent_by_secgauge(server, vendor, "openai:m", api=api)
    client = openai.OpenAI(base_url=server.url, **STRICT)
    file = client.files.create(file=("in.jsonl", vendor.files["file-0"]), purpose="batch")
    endpoint = {"chat": "/v1/chat/completions", "responses": "/v1/responses"}[api]
    made = client.batches.create(input_file_id=file.id, endpoint=endpoint, completion_window="24h")
    assert vendor.batches[made.id]["order"] == ours["order"] | {"input_file_id": file.id}
    ended = client.batches.retrieve(made.id)
    assert (made.status, ended.status) == ("in_progress", "expired")
    (answer,) = client.files.content(ended.output_file_id).text.splitlines()
    assert json.loads(answer)["custom_id"] == next(iter(ours["calls"]))
    assert [call.path for call in server.take()] == [
        call.path.replace("batch_0", made.id) for call in our_calls
    ]
    assert len(client.files.content(ended.error_file_id).text.splitlines()) == 2
    assert [it.id for it in client.batches.list()] == ["batch_1", "batch_0"]


def test_anthropics_sdk_runs_a_batch(server, vendor):
    ours, our_calls = sent_by_secgauge(server, vendor, "anthropic:m")
    batches = anthropic.Anthropic(base_url=server.url, **STRICT).messages.batches
    made = batches.create(requests=ours["order"]["requests"])
    assert vendor.batches[made.id]["order"] == ours["order"]
    assert (made.processing_status, made.request_counts.processing) == ("in_progress", 3)
    results = [it.result for it in batches.results(made.id)]
    assert [it.type for it in results] == ["expired", "errored", "succeeded"]
    assert "pkg0" in results[2].message.content[0].text
    assert [call.path for call in server.take()] == [
        call.path.replace("batch_0", made.id) for call in our_calls
    ]
    assert [it.id for it in batches.list()] == ["batch_1", "batch_0"]


def test_openais_sdk_sends_our_request_to_the_responses_api_and_reads_the_answers(server, vendor):
    assert ask(server, advisories(1), api="responses", max_tokens=50, temperature=0).code == 0
    (ours,) = server.take()
    responses = openai.OpenAI(base_url=server.url, **STRICT).responses
    assert "pkg0" in responses.create(**ours.body).output_text
    (theirs,) = server.take()
    assert (theirs.path, theirs.body) == (ours.path, ours.body)
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
    call = {"type": "function_call", "call_id": "c1", "name": "scan", "arguments": "{}"}
    vendor.model = lambda _: response(thought, call, incomplete="max_output_tokens")
    answer = responses.create(**ours.body)
    assert [it.type for it in answer.output] == ["reasoning", "function_call"]
    assert answer.incomplete_details.reason == "max_output_tokens"


def test_anthropics_sdk_and_secgauge_join_a_stream_alike(server):
    thought = {"type": "thinking", "thinking": "Let me look at it.", "signature": "signed"}
    call = {"type": "tool_use", "id": "t1", "name": "scan", "input": {"code": "eval(text)"}}
    whole = message(thought, "Caf\u00e9\u2028and more", call, stop="tool_use").body
    server.reply = lambda _: stream(events(whole))
    messages = anthropic.Anthropic(base_url=server.url, **STRICT).messages
    asked = {"model": "m", "max_tokens": 30_000, "messages": [{"role": "user", "content": "Hi"}]}
    with messages.stream(**asked) as streamed:
        assert streamed.get_final_message().model_dump(exclude_none=True) == whole
    assert json.loads(join_events(stream(events(whole)).body.decode())) == whole


@pytest.mark.parametrize(("limit", "streams"), [(21_333, False), (21_334, True)])
def test_we_stream_from_where_anthropics_sdk_demands_it(server, vendor, limit, streams):
    vendor.model = lambda c: stream(events(right(c).body)) if "stream" in c.body else right(c)
    assert ask(server, advisories(1), "anthropic:m", max_tokens=limit).pick("triage_cost") == [0]
    body = server.take()[0].body
    assert body.pop("stream", False) is streams
    messages = anthropic.Anthropic(base_url=server.url, **STRICT).messages
    if streams:
        with pytest.raises(ValueError, match="Streaming is required"):
            messages.create(**body)
    else:
        assert messages.create(**body).stop_reason == "end_turn"
