"""The served kinds against real Ollama and llama-server. They prove plumbing, not skill."""

import asyncio

import pytest

from scripts import local_models
from scripts.local_models import MODEL
from secgauge import providers
from secgauge.providers.kinds.anthropic import Anthropic
from secgauge.providers.kinds.ollama import Ollama
from secgauge.providers.kinds.openai import OpenAI
from secgauge.providers.messages import Message, Request
from tests.support.cli import run
from tests.support.files import advisories, advisory, jsonl

pytestmark = pytest.mark.live

ROUTES = [
    ("ollama", "ollama"),
    ("ollama", "openai"),
    ("ollama", "anthropic"),
    ("llama", "openai"),
    ("llama", "anthropic"),
]
KINDS = {"ollama": Ollama, "openai": OpenAI, "anthropic": Anthropic}


@pytest.fixture(scope="module")
def urls():
    with local_models.ollama() as ollama, local_models.llama_server() as llama:
        yield {"ollama": ollama, "llama": llama}


def base_url(urls, host, kind):
    return urls[host] + ("/v1" if kind == "openai" else "")


def triage(urls, host, kind, data, model=MODEL, **settings):
    settings = {"temperature": 0, "max_tokens": 80, "concurrency": 1} | settings
    return run("advisory", data, f"{kind}:{model}", base_url=base_url(urls, host, kind), **settings)


@pytest.mark.parametrize(("host", "kind"), ROUTES)
def test_each_kind_answers_and_passes_its_check(urls, host, kind):
    done = triage(urls, host, kind, advisories(2))
    predictions = done.table("predictions")
    assert predictions["answer"].str.len_chars().min() > 0
    assert predictions["input_tokens"].min() > 100
    assert predictions["output_tokens"].min() > 0
    # Neither server holds a model to a schema on Anthropic's route.
    if kind != "anthropic":
        assert done.pick("answered") == [2]
    settings = KINDS[kind](kind=kind, model=MODEL, base_url=base_url(urls, host, kind))
    assert MODEL in asyncio.run(providers.provider(kind).check(settings))


@pytest.mark.parametrize(("host", "kind"), ROUTES)
def test_a_cut_off_answer_is_marked(urls, host, kind):
    assert triage(urls, host, kind, advisories(1), max_tokens=2).pick("truncated") == [1]


@pytest.mark.parametrize(
    ("host", "kind"), [("ollama", "ollama"), ("llama", "openai"), ("llama", "anthropic")]
)
def test_an_overlong_prompt_is_never_cut(urls, host, kind):
    data = jsonl("long.jsonl", [advisory(0, description="one two three " * 4000)])
    assert triage(urls, host, kind, data).pick("too_long", "ranked") == [1, False]


def test_an_unknown_model_stops_the_run(urls):
    assert "not found" in triage(urls, "ollama", "ollama", advisories(3), model="absent").error()


@pytest.mark.parametrize(("host", "kind"), [("ollama", "ollama"), ("llama", "openai")])
def test_logprobs_arrive(urls, host, kind):
    settings = KINDS[kind](
        kind=kind, model=MODEL, base_url=base_url(urls, host, kind), max_tokens=2
    )

    request = Request([Message("user", "Is water wet?")], top_logprobs=3)

    async def once():
        async with providers.provider(kind).connect(settings) as send:
            return await send(request)

    first = providers.read(kind, asyncio.run(once()), request).logprobs[0]
    assert len(first) >= 3
    assert all(value <= 0 for value in first.values())
