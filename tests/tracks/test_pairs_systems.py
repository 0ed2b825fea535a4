import json
import math
import sys

import pytest

from secgauge.tracks.pairs.model import chance_of_yes
from tests.support.cli import arguments, run, secgauge
from tests.support.files import ROOT, advisories, jsonl, write
from tests.support.pairs import chance, pair, pairs, system_one, with_logprobs
from tests.support.server import chat, error

PERFECT = {"ap": 1, "f1": 1, "pair_order": 1}


def ask(server, data, system="systemone", **settings):
    fast = {"requests_per_minute": "null", "retries": 0}
    return run("pairs", data, system, base_url=server.url, **fast | settings)


def is_perfect(done):
    return PERFECT.items() <= done.metrics.items()


def thinking():
    reply = chat("<think>", finish="length")
    first = {"token": "<think>", "logprob": 0, "top_logprobs": [{"token": "No", "logprob": -19}]}
    reply.body["choices"][0]["logprobs"] = {"content": [first]}
    return reply


def stated(call):
    source = call.prompt.partition("</method>")[0]
    return chat(json.dumps({q: chance(source, q) for q in ("has_bug", "does_what_it_claims")}))


def test_systemone_gets_a_sides_questions_together(server, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "a-made-up-key")
    server.reply = system_one
    data = pairs(3, domain="security", imports=["import os"], cwe="CWE-89")
    done = ask(server, data, price="{input: 0.042, output: 0}")
    assert is_perfect(done)
    assert done.metrics["cost_usd"] == pytest.approx(6000 * 0.042e-6)
    calls = server.take()
    assert [len(call.body["questions"]) for call in calls] == [21] * 6
    assert (calls[0].path, calls[0].body["model"]) == ("/v1/systemone", "jev-1.13.0")
    assert calls[0].headers["authorization"] == "Bearer a-made-up-key"
    assert calls[0].body["state"].keys() == {"language", "source", "imports"}
    assert ask(server, data, floors__cwe=0.05).metrics["fp"] == 3
    assert not server.take()


@pytest.mark.parametrize("system", ["systemone", "openai:m"])
def test_neither_a_request_nor_the_order_tells_the_side(server, system):
    server.reply = system_one if system == "systemone" else with_logprobs
    records = [pair(n) for n in range(8)]
    swapped = [
        each
        | {"id": f"x{9 - n}", "before": each["after"] | {"label": True}, "cwe": "CWE-1"}
        | {"after": each["before"] | {"label": False}, "repository": "other"}
        for n, each in enumerate(records)
    ]
    sent = []
    for revision, data in enumerate((records, swapped)):
        assert ask(server, jsonl("p.jsonl", data), system, concurrency=1, revision=revision).metrics
        sent.append([call.body for call in server.take()])
    assert sent[0] == sent[1] != []


@pytest.mark.parametrize(
    ("settings", "sizes"), [({"max_questions": 10}, [10, 10, 1]), ({}, [21, 11, 6, 5, 10])]
)
def test_systemone_keeps_to_a_hosts_limit_on_questions(server, settings, sizes):
    def host(call):
        fits = len(call.body["questions"]) <= 10
        return system_one(call) if fits else error(422, "Too many questions")

    server.reply, data = host, pairs(1, domain="security")
    done = ask(server, data, concurrency=1, **settings)
    assert [len(call.body["questions"]) for call in server.calls] == sizes * 2
    assert done.table("predictions")["answers"].list.len().to_list() == [21, 21]
    assert is_perfect(run("pairs", data, "recorded:out/responses.jsonl", out="replayed"))


def test_a_side_that_is_too_long_is_never_cut(server):
    server.reply = system_one
    long = pair(1) | {"before": {"source": "x" * 130_000, "label": True}}
    done = ask(server, jsonl("p.jsonl", [pair(0), long]))
    assert done.pick("too_long", "answered", "ranked") == [1, 1, False]
    assert len(server.calls) == 3


def test_a_run_resumes(server):
    server.reply = lambda call: error(503) if call.number == 2 else system_one(call)
    assert "1 of 6 are open" in ask(server, pairs(3)).error(3)
    server.take()
    assert is_perfect(ask(server, pairs(3)))
    assert len(server.calls) == 1


def test_systemone_elsewhere_and_with_other_errors(server):
    assert (
        "only the pairs" in run("advisory", advisories(1), "systemone", base_url=server.url).error()
    )
    assert "takes no `temperature`" in ask(server, pairs(1), temperature=0).error()
    server.reply = lambda call: error(422, "unknown model")
    assert "unknown model" in ask(server, pairs(1)).error()


def test_logprobs_where_they_are_offered(server):
    server.reply = with_logprobs
    words = arguments("pairs", pairs(2), "openai:m", base_url=server.url)
    assert "| 9 " in secgauge("estimate", *words).stdout
    done = ask(server, pairs(2), "openai:m")
    assert is_perfect(done)
    assert done.metrics["marks"] == "logprobs"
    assert [call.body["max_tokens"] for call in server.calls] == [1] * 9
    side = done.table("predictions").row(1, named=True)
    assert [each["yes"] for each in side["answers"]] == pytest.approx([0.1, 0.9])
    assert (side["basis"], side["input_tokens"]) == ("logprobs", 200)
    assert is_perfect(run("pairs", pairs(2), "recorded:out/responses.jsonl", out="replayed"))
    more = run("pairs", pairs(3), "recorded:out/responses.jsonl", out="replayed")
    assert more.pick("unrecorded", "ap") == [1, None]


@pytest.mark.parametrize(
    ("probe", "settings"),
    [
        (chat("Yes"), {}),
        (thinking(), {}),
        (error(400, "logprobs is not supported"), {}),
        (None, {"logprobs": False}),
    ],
)
def test_stated_probabilities_otherwise(server, probe, settings):
    server.reply = lambda call: probe if call.body.get("logprobs") else stated(call)
    done = ask(server, pairs(2), "openai:m", **settings)
    assert is_perfect(done)
    assert len(server.calls) == 4 + bool(probe)
    assert set(done.table("predictions")["basis"]) == {done.metrics["marks"]} == {"stated"}
    assert is_perfect(run("pairs", pairs(2), "recorded:out/responses.jsonl", out="replayed"))


@pytest.mark.parametrize("value", ["80", "true", '"high"', "NaN", "null"])
def test_what_is_no_probability_is_unparsable(value):
    done = run("pairs", pairs(1), f'mock:{{"has_bug": {value}, "does_what_it_claims": 1}}')
    assert done.pick("unparsable", "tp") == [1, 0]


def test_more_tokens_are_asked_for_when_neither_word_is_listed(server):
    def reply(call):
        answer = with_logprobs(call)
        if call.number and call.body["top_logprobs"] == 5:
            del answer.body["choices"][0]["logprobs"]["content"][0]["top_logprobs"][:3]
        return answer

    server.reply = reply
    assert is_perfect(ask(server, pairs(1), "openai:m", concurrency=1))
    assert [call.body["top_logprobs"] for call in server.calls] == [5] + [5, 20] * 4


def test_a_word_that_is_not_listed():
    sure, surer = ({"Yes": math.log(1 - 3 * p), "**": math.log(p)} for p in (1e-3, 1e-6))
    assert 0.99 < chance_of_yes(sure) < chance_of_yes(surer) < 1
    assert chance_of_yes({"The": -0.1, "Not": -3}) is None


def test_repeats_count_every_answer(server):
    said = '{"has_bug": %s, "does_what_it_claims": 1}'
    server.reply = lambda call: chat(said % (call.number // 2))
    done = ask(server, pairs(1), "openai:m", logprobs=False, repeats=2, concurrency=1)
    assert done.pick("tp", "fp", "fn", "eligible", "unstable") == [1, 1, 1, 2, 1]


def test_the_example_adapter():
    record = pair(0, domain="security") | {"before": {"source": "run(shell=True)", "label": True}}
    command = f"command:{sys.executable} {ROOT}/data/systems/pairs/example/adapter.py"
    assert is_perfect(run("pairs", jsonl("p.jsonl", [record]), command))


SCANNER = """
import ast, json, pathlib, sys
results = []
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(path.read_text())
    for number, line in enumerate(path.read_text().splitlines(), 1):
        place = {"artifactLocation": {"uri": str(path)}, "region": {"startLine": number}}
        results += [{"ruleId": "F", "locations": [{"physicalLocation": place}]}] * ("flaw" in line)
print(json.dumps({"runs": [{"tool": {"driver": {"name": "t"}}, "results": results}]}))
"""


def test_a_scanner_is_scored_on_the_method_alone():
    records = [pair(0, imports=["import flaw"]), pair(1)]
    records[1]["before"]["source"] = "    def f(self):\n        return '''flaw\n'''"
    data = jsonl("p.jsonl", records)
    assert is_perfect(
        run("pairs", data, f"scanner:{sys.executable} {write('s.py', SCANNER)} {{input}}")
    )
    assert is_perfect(run("pairs", data, "recorded:out/responses.jsonl", out="replayed"))
    assert "unknown kind 'gitleaks'" in run("pairs", data, "gitleaks").error()
