"""What goes over the wire to each HTTP provider, and what is made of its responses."""

import asyncio
import json
import re
import shutil
import ssl
import subprocess
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from secgauge import providers
from secgauge.core.errors import BadInput
from secgauge.providers import connection, http
from secgauge.providers.kinds.anthropic import Anthropic
from secgauge.providers.kinds.ollama import Ollama
from secgauge.providers.kinds.openai import OpenAI
from secgauge.providers.messages import Message, Request, Stop, Tool, ToolCall, Usage
from secgauge.providers.tool_names import safe_name
from tests.support.cli import ask, run
from tests.support.files import advisories, snapshot
from tests.support.prevention import calling, measure, results
from tests.support.server import Reply, Server, chat, error, right, triage

KEY = "not-a-real-key-0123456789"
CALL = ToolCall("c1", "scan", '{"path": "a"}')
CONVERSATION = Request(
    [
        Message("user", "go"),
        Message("assistant", "", [CALL, ToolCall("c2", "scan", "{}")]),
        Message("tool", "clean", tool_call_id="c1"),
        Message("tool", "dirty", tool_call_id="c2"),
    ],
    system="rules",
    tools=[Tool("scan", "Scans.", {"type": "object"})],
    top_logprobs=2,
)
LOGPROBS = [{"token": "y", "logprob": -0.1, "top_logprobs": [{"token": "n", "logprob": -2.4}]}]


def message(call, **more):
    content = [{"type": "text", "text": triage(call)}]
    usage = {"input_tokens": 10, "output_tokens": 5}
    return Reply({"content": content, "stop_reason": "end_turn", "usage": usage} | more)


def ollama(call, **more):
    return Reply(
        {"message": {"content": triage(call)}, "done": True, "prompt_eval_count": 9} | more
    )


REPLIES = {"openai": right, "anthropic": message, "ollama": ollama}


def exchange(settings, request):
    async def once():
        async with providers.provider(settings.kind).connect(settings) as send:
            return providers.read(settings.kind, await send(request), request)

    return asyncio.run(once())


@pytest.mark.parametrize(
    ("kind", "path", "fields"),
    [
        ("openai", "/chat/completions", {"response_format"}),
        ("anthropic", "/v1/messages", {"max_tokens", "output_config"}),
        ("ollama", "/api/chat", {"format", "options", "stream", "truncate", "shift"}),
    ],
)
def test_what_is_unset_is_not_sent(server, kind, path, fields):
    server.reply = REPLIES[kind]
    assert ask(server, advisories(1), f"{kind}:m:1").pick("severity_accuracy") == [1]
    (call,) = server.calls
    assert (call.path, set(call.body)) == (path, {"model", "messages"} | fields)
    assert call.body["model"] == "m:1"
    assert not {"authorization", "x-api-key"} & set(call.headers)


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_exactly_one_name_for_the_token_limit_is_sent(server, name):
    ask(server, advisories(1), max_tokens=7, max_tokens_field=name, temperature=0, extra__n=1)
    body = server.calls[0].body
    assert {key: body[key] for key in body if "tokens" in key} == {name: 7}
    assert (body["temperature"], body["n"]) == (0, 1)


def test_openai_carries_tools_logprobs_and_cached_tokens(server):
    wire_call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "scan", "arguments": CALL.arguments},
    }
    reply = chat(None, "tool_calls", tool_calls=[wire_call], reasoning_content="hm")
    reply.body["choices"][0]["logprobs"] = {"content": LOGPROBS}
    reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 60}
    server.reply = lambda call: reply
    done = exchange(OpenAI(kind="openai", model="m", base_url=server.url), CONVERSATION)
    assert (done.tool_calls, done.reasoning, done.usage) == ([CALL], "hm", Usage(100, 10, 60))
    assert done.logprobs == [{"y": -0.1, "n": -2.4}]
    body = server.calls[0].body
    assert [each["role"] for each in body["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "tool",
    ]
    assert body["messages"][2]["tool_calls"][0] == wire_call
    assert (body["tools"][0]["function"]["name"], body["logprobs"], body["top_logprobs"]) == (
        "scan",
        True,
        2,
    )


def test_anthropic_carries_tools_and_adds_up_its_input_tokens(server):
    use = {"type": "tool_use", "id": "c1", "name": "scan", "input": {"path": "a"}}
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 30,
    }
    content = [{"type": "thinking", "thinking": "hm"}, use]
    server.reply = lambda call: Reply(
        {"content": content, "stop_reason": "tool_use", "usage": usage}
    )
    done = exchange(Anthropic(kind="anthropic", model="m", base_url=server.url), CONVERSATION)
    assert (done.tool_calls, done.reasoning, done.usage) == ([CALL], "hm", Usage(100, 5, 60, 30))
    (call,) = server.calls
    assert (call.body["system"], call.headers["anthropic-version"]) == ("rules", "2023-06-01")
    assert call.body["messages"][1]["content"][0] == use
    assert [block["tool_use_id"] for block in call.body["messages"][2]["content"]] == ["c1", "c2"]


def test_ollama_carries_tools_and_logprobs(server):
    calls = [{"id": "c1", "function": {"name": "scan", "arguments": {"path": "a"}}}]
    server.reply = lambda call: ollama(call, message={"tool_calls": calls}, logprobs=LOGPROBS)
    done = exchange(Ollama(kind="ollama", model="m", base_url=server.url), CONVERSATION)
    assert (done.tool_calls, done.logprobs, done.stop) == (
        [CALL],
        [{"y": -0.1, "n": -2.4}],
        Stop.DONE,
    )
    assert server.calls[0].body["messages"][2]["tool_calls"][0] == calls[0]


def test_an_answer_that_ollama_ends_for_repeating_itself_is_cut_off(server):
    server.reply = lambda call: ollama(call, message={"content": "FROM " + "@" * 31}, done=False)
    assert ask(server, advisories(1), "ollama:m").pick("truncated") == [1]
    server.reply = lambda call: ollama(call, done=False)
    assert "in the middle" in ask(server, advisories(2), "ollama:m", retries=0).error(3)


def test_cached_tokens_have_their_own_prices(server):
    usage = {
        "input_tokens": 10,
        "output_tokens": 5,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 30,
    }
    server.reply = lambda call: message(call, usage=usage)
    price = "{input: 1000, output: 2000, cache_read: 100, cache_write: 1500}"
    assert ask(server, advisories(1), "anthropic:m", price=price).pick("cost_usd") == [0.071]


@pytest.mark.parametrize(
    ("kind", "more", "status"),
    [
        ("anthropic", {"stop_reason": "max_tokens"}, "truncated"),
        ("anthropic", {"stop_reason": "refusal"}, "refused"),
        ("ollama", {"done_reason": "length"}, "truncated"),
        ("ollama", {"prompt_eval_count": 8192}, "too_long"),
    ],
)
def test_each_providers_stop_reasons(server, kind, more, status):
    server.reply = lambda call: REPLIES[kind](call, **more)
    assert ask(server, advisories(1), f"{kind}:m").pick(status) == [1]


def test_ollama_is_forbidden_to_cut_the_prompt(server):
    server.reply = ollama
    ask(server, advisories(1), "ollama:m", context=4096)
    body = server.calls[0].body
    assert (body["truncate"], body["shift"], body["options"]) == (False, False, {"num_ctx": 4096})


@pytest.mark.parametrize(
    ("kind", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")]
)
def test_a_key_that_the_server_echoes_is_stored_and_shown_nowhere(
    server, monkeypatch, kind, header
):
    monkeypatch.setenv("MY_KEY", f" {KEY}\n")
    echoes = [
        lambda call: error(400, f"{KEY}: context_length_exceeded"),
        lambda call: Reply(REPLIES[kind](call).body | {"model": KEY}),
        lambda call: error(401, f"Incorrect key {KEY}"),
    ]
    server.reply = lambda call: echoes[call.case](call)
    runs = [ask(server, advisories(n), f"{kind}:m", api_key_env="MY_KEY") for n in (2, 3)]
    assert [done.code for done in runs] == [0, 2]
    assert all(call.headers[header].endswith(KEY) for call in server.calls)
    texts = [done.stdout + done.stderr for done in runs] + [str(snapshot("."))]
    texts += [pl.read_parquet(path).write_json() for path in Path("out").glob("*.parquet")]
    assert KEY not in "".join(texts)


@pytest.mark.parametrize(
    "setting",
    [
        {"api_key_env": KEY},
        {"api_key": KEY},
        {"base_url": f"http://me:{KEY}@127.0.0.1"},
        {"base_url": f"http://127.0.0.1?key={KEY}"},
    ],
)
def test_a_key_typed_into_a_setting_is_refused_unquoted(server, setting):
    done = run("advisory", advisories(1), "openai:m", **{"base_url": server.url} | setting)
    assert "api_key_env" in done.error()
    assert KEY not in done.stderr


def test_a_missing_key_is_named_before_any_call(server):
    assert "MY_KEY is not set" in ask(server, advisories(1), api_key_env="MY_KEY").error()
    assert not server.calls


def test_the_vendors_key_goes_to_no_other_host_unless_named(monkeypatch):
    # These only choose a key; nothing is sent.
    with pytest.raises(BadInput, match="OPENAI_API_KEY is not set"):
        http.key_for(OpenAI(kind="openai", model="m"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    other = {"kind": "openai", "model": "m", "base_url": "https://models.invalid/v1"}
    assert http.key_for(OpenAI(**other))[0] is None
    assert http.key_for(OpenAI(**other, api_key_env="OPENAI_API_KEY"))[0] == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", other["base_url"])
    with pytest.raises(BadInput, match="OPENAI_BASE_URL is set"):
        http.key_for(OpenAI(kind="openai", model="m"))


def test_a_run_takes_its_address_from_the_usual_variable(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1/")
    assert run("advisory", advisories(1), "openai:m").code == 0
    assert (
        json.loads(Path("out/responses.jsonl").read_text().split("\n")[0])["system"]["base_url"]
        == f"{server.url}/v1"
    )


def test_the_environments_proxy_is_used(server, monkeypatch):
    with type(server)() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert ask(server, advisories(1)).code == 0
        assert ([call.path for call in proxy.calls], server.calls) == (
            [f"{server.url}/chat/completions"],
            [],
        )
        monkeypatch.setenv("NO_PROXY", "example.org,127.0.0.1")
        assert ask(server, advisories(2)).code == 0
        assert (len(proxy.calls), len(server.calls)) == (1, 1)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_is_checked_against_the_environments_authorities(monkeypatch):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=stand-in"
    subprocess.run(
        ["openssl", *words.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True
    )
    server, context = Server(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http:", "https:")
    with server:
        assert "set SSL_CERT_FILE" in ask(server, advisories(1)).error()
        assert not server.calls
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert ask(server, advisories(1)).pick("answered") == [1]


def test_an_endless_response_is_refused(server, monkeypatch):
    monkeypatch.setattr(connection, "MAX_RESPONSE_BYTES", 100)
    assert "sent over" in ask(server, advisories(1)).error()


@pytest.mark.parametrize(
    ("kind", "extra", "field", "keys"),
    [
        ("anthropic", "{output_config: {effort: low}}", "output_config", {"effort", "format"}),
        ("ollama", "{options: {top_k: 5}}", "options", {"top_k", "num_ctx"}),
        ("openai", "{response_format: {type: json_object}}", "response_format", {"type"}),
    ],
)
def test_extra_is_merged_into_nested_fields_of_the_same_type(server, kind, extra, field, keys):
    server.reply = REPLIES[kind]
    assert ask(server, advisories(1), f"{kind}:m", extra=extra).code == 0
    assert set(server.calls[0].body[field]) == keys


def next_turn(server, settings, reply, request):
    """A tool call as it was read, and the body of the request that answers it."""
    server.reply = lambda call: reply
    said = exchange(settings, request)
    turn = Message("assistant", said.text, said.tool_calls, original=said.original)
    following = replace(request, messages=[*request.messages, turn])
    bare = replace(request, messages=[*request.messages, replace(turn, original=None)])
    assert following.as_json() == bare.as_json()
    exchange(settings, following)
    return said.tool_calls[0], server.calls[-1].body


def test_thinking_blocks_go_back_in_their_place(server):
    content = [
        {"type": "thinking", "thinking": "hm", "signature": "s1"},
        {"type": "tool_use", "id": "c1", "name": "scan", "input": {}},
        {"type": "redacted_thinking", "data": "s2"},
    ]
    settings = Anthropic(kind="anthropic", model="m", base_url=server.url)
    reply = Reply({"content": content, "stop_reason": "tool_use"})
    assert next_turn(server, settings, reply, CONVERSATION)[1]["messages"][-1]["content"] == content


def test_reasoning_and_signatures_go_back_in_the_tool_tier(server):
    signature = {"google": {"thought_signature": "s1"}}

    def reply(call):
        if "tools" not in call.body or results(call):
            return chat("Fine.")
        first = calling(("scan_code", {}))
        turn = first.body["choices"][0]["message"]
        turn["reasoning_content"], turn["tool_calls"][0]["extra_content"] = "hm", signature
        return first

    server.reply = reply
    assert measure(server, 1, tool="detect-secrets", tiers="tool").code == 0
    (turn,) = [call.body["messages"][-2] for call in server.calls if results(call)]
    assert (turn["reasoning_content"], turn["tool_calls"][0]["extra_content"]) == ("hm", signature)


def test_tool_names_that_vendors_refuse_are_mapped_both_ways(server):
    names = ["code.scan", "code_scan", "x" * 100, "x" * 101]
    request = Request([Message("user", "go")], tools=[Tool(name, "", {}) for name in names])
    settings = OpenAI(kind="openai", model="m", base_url=server.url)
    call, body = next_turn(server, settings, calling((safe_name("code.scan"), {})), request)
    sent = [tool["function"]["name"] for tool in body["tools"]]
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in sent)
    assert (len(set(sent)), sent[1], call.name) == (4, "code_scan", "code.scan")
    assert body["messages"][-1]["tool_calls"][0]["function"]["name"] == sent[0]


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_a_socks_proxy_is_named_and_a_range_is_exempt(server, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:{KEY}@127.0.0.1:{server.server_port}")
    said = ask(server, advisories(1)).error()
    assert "ALL_PROXY should be" in said and KEY not in said
    monkeypatch.setenv("NO_PROXY", "example.org, 127.0.0.0/8")
    assert ask(server, advisories(1)).code == 0


def test_a_missing_certificate_file_is_named(server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "gone.pem")
    done = run("advisory", advisories(1), "openai:m", base_url=server.url.replace("http", "https"))
    assert "SSL_CERT_FILE names gone.pem" in done.error()
