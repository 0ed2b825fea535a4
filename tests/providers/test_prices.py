"""List prices: where they come from, and that a stored cost does not move with them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from genai_prices import Usage as TheirUsage
from genai_prices import calc_price

from secgauge.providers import served
from secgauge.providers.messages import Usage
from secgauge.providers.prices import list_price
from secgauge.providers.settings import Price
from secgauge.runner.costs import price_of
from tests.support.cli import arguments, ask, run
from tests.support.files import advisories
from tests.support.server import right

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
SOL = "openai:gpt-6.2-sol"


@pytest.fixture
def listed(monkeypatch):
    """Sets the list price of output, for every model."""

    def set_price(output):
        price = output and Price(input=0, output=output)
        monkeypatch.setattr(served, "list_price", lambda *_: price)

    return set_price


@pytest.mark.parametrize("tokens", [1000, 150_000, 300_000])
@pytest.mark.parametrize(
    ("url", "model", "fields"),
    [
        (OPENAI, "gpt-6.2-sol", {}),
        (OPENAI, "gpt-6-luna", {"service_tier": "flex"}),
        (ANTHROPIC, "claude-haiku-5-5", {}),
        ("https://api.deepseek.com/v1", "deepseek-chat", {}),
    ],
)
def test_a_stored_price_gives_the_librarys_own_cost(url, model, fields, tokens):
    counts = {"input": tokens, "output": 70, "cache_read": 200, "cache_write": 300}
    usage = TheirUsage(**{f"{name}_tokens": count for name, count in counts.items()})
    theirs = calc_price(usage, model, provider_api_url=url, price_context=fields).total_price
    ours = price_of(Usage(**counts), list_price(url, model, tokens, fields))
    assert ours == pytest.approx(float(theirs)) and ours > 0


def test_at_an_unknown_address_only_a_vendors_exact_name_has_a_price():
    here = "http://127.0.0.1:8080/v1"
    assert list_price(here, "gpt-6.2-sol", 1, {}) == list_price(OPENAI, "gpt-6.2-sol", 1, {})
    assert list_price(here, "claude-haiku-4-5-20251001", 1, {})
    for name in ("m", "gpt-oss-20b", "deepseek-chat", "claude-haiku-4-5-distilled-qwen"):
        assert list_price(here, name, 1, {}) is None
    assert list_price(OPENAI, "unheard-of", 1, {}) is None


def test_a_cost_stays_when_the_list_changes_and_price_overrides_it(server, listed):
    listed(1000)
    assert ask(server, advisories(2)).pick("cost_usd") == [0.02]
    listed(3000)
    assert ask(server, advisories(3)).pick("cost_usd") == [0.05]
    replay = run("advisory", advisories(3), "recorded:out/responses.jsonl", out="replay")
    assert replay.pick("cost_usd") == [0.05]
    assert ask(server, advisories(3), price="{input: 0, output: 100}").pick("cost_usd") == [0.003]


def test_an_answer_that_was_stored_without_a_price_keeps_its_unknown_cost(server, listed):
    listed(None)
    assert ask(server, advisories(2)).pick("cost_usd") == [None]
    entry = json.loads(Path("out/responses.jsonl").read_text().splitlines()[1])
    assert entry["response"].keys() == right(server.calls[0]).body.keys()
    listed(1000)
    assert ask(server, advisories(2)).pick("cost_usd") == [None]


def test_the_servers_own_figure_comes_before_the_list(server):
    def charging(call):
        reply = right(call)
        reply.body["usage"]["cost"] = 0.25
        return reply

    server.reply = charging
    assert ask(server, advisories(2), SOL).pick("cost_usd") == [0.5]


def test_a_budget_needs_no_other_setting(server):
    def wordy(call):
        reply = right(call)
        reply.body["usage"]["completion_tokens"] = 5000
        return reply

    server.reply = wordy
    each = price_of(Usage(100, 5000), list_price(OPENAI, "gpt-6.2-sol", 100, {}))
    assert "budget_usd" in ask(server, advisories(30), SOL, budget_usd=10.5 * each).error(3)
    assert 8 <= len(server.calls) <= 10
    assert not any("max_tokens" in call.body for call in server.calls)
    done = ask(server, advisories(30), SOL, budget_usd=30 * each)
    assert done.pick("cost_usd") == [pytest.approx(30 * each)]


def test_a_budget_without_any_price_stops_before_a_call(server):
    assert "none is known for m at" in ask(server, advisories(1), budget_usd=1).error()
    assert server.calls == []


def test_the_library_is_imported_only_when_a_price_is_needed(server):
    def imports(system, **settings):
        words = arguments("advisory", advisories(1), system, base_url=server.url, **settings)
        command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("secgauge")]
        done = subprocess.run(
            [*command, "run", *words, "--out", "out"], capture_output=True, text=True, check=True
        )
        return "genai_prices" in done.stderr

    assert not imports("openai:local")
    assert imports(SOL, budget_usd=1)
    assert not imports(SOL, budget_usd=1)
