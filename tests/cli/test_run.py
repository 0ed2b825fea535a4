import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import arguments, ask, run, secgauge
from tests.support.files import advisories, advisory, jsonl, snapshot, write


@pytest.mark.parametrize(
    ("system", "settings", "words"),
    [
        ("keyword", {}, "--system: unknown kind 'keyword'; did you mean 'keywords'?"),
        ("keywords:x", {}, "takes nothing after a colon"),
        ("openai", {}, "write openai:MODEL"),
        ("keywords", {"judge": "offline"}, "has no judge"),
        ("keywords", {"format": "ovs"}, "format: 'ovs' is unknown"),
        ("mock", {"concurency": 3}, "unknown key 'concurency'; did you mean 'concurrency'?"),
        ("mock", {"concurrency": 0}, "error: concurrency: should be greater than or equal to 1"),
        ("mock", {"costs__undr": 1}, "costs: unknown key 'undr'; did you mean 'under'?"),
        ("mock", {"costs__under": "nan"}, "costs.under: should be a finite number"),
        ("mock", {"classes": "low,low"}, "listed twice"),
        ("mock", {"classes": "low,invalid"}, "invalid"),
        ("mock", {"words__grave": "critcal"}, "did you mean 'critical'?"),
        ("mock", {"price": "{input: "}, "not valid YAML"),
        ("mock", {"prompt": "nowhere"}, "prompt: nowhere does not exist"),
        ("mock", {"prompt": ""}, "has no value"),
        ("mock", {"only": "npm"}, "only: no ecosystem 'npm'"),
    ],
)
def test_a_bad_option_is_named_with_its_remedy(system, settings, words):
    assert words in run("advisory", advisories(2), system, **settings).error()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ descripton }}", "did you mean 'description'?"),
        ("{{ description }} {{ severity }}", "unknown variable 'severity'"),
        ("Triage {description}", "add {{ description }}"),
        ("\n\n{{ description }}\n{% if %}", "line 4"),
        ("{{ description.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_bad_prompt_is_refused_before_any_call(server, template, words):
    assert words in ask(server, advisories(2), prompt=write("p.txt", template)).error()
    assert not server.calls


def test_only_and_exclude_choose_cases():
    data = jsonl("d.jsonl", [advisory(n, ecosystem=["npm", "Go", "Pub"][n % 3]) for n in range(6)])
    skip = write("skip.txt", "\ufeff# blocked\r\n a001 \r\n\r\na002\r\n")
    done = run("advisory", data, "keywords", only="npm, Go", exclude=skip)
    assert done.table("cases")["case_id"].to_list() == ["a000", "a003", "a004"]
    assert (
        "skip.txt, line 2"
        in run("advisory", data, "keywords", exclude=write(skip, "a001\na9")).error()
    )


def test_the_order_of_records_changes_no_byte():
    run("advisory", advisories(20), "keywords")
    first = snapshot("out")
    run("advisory", jsonl("advisories.jsonl", map(advisory, reversed(range(20)))), "keywords")
    assert snapshot("out") == first


def test_the_signature_follows_labels_and_floors():
    def signature(**settings):
        parts = run("advisory", "advisories.jsonl", "keywords", **settings).metrics["signature"]
        return dict(part.split("=") for part in parts.split())

    advisories(2)
    first = signature()
    assert {key for key, part in signature(costs__under=5).items() if part != first[key]} == {
        "floors"
    }
    jsonl("advisories.jsonl", [advisory(0), advisory(1, severity="high")])
    assert {key for key, part in signature().items() if part != first[key]} == {"data"}


def test_metrics_are_flat_and_the_folder_keeps_no_file_of_an_earlier_run(server):
    write("out/notes.txt", "mine")
    ask(server, advisories(2))
    metrics = run("advisory", advisories(2), "keywords").metrics
    assert not any(isinstance(value, list | dict) for value in metrics.values())
    json.dumps(metrics, allow_nan=False)
    assert (Path("out/notes.txt").exists(), Path("out/responses.jsonl").exists()) == (True, False)


def test_a_bad_out_is_refused_before_any_call(server):
    assert "--out" in ask(server, advisories(1), out=write("file", "") + "/sub").error()
    assert not server.calls


def test_estimate_counts_what_is_still_to_ask(server):
    ask(server, advisories(4))
    server.take()
    settings = {"base_url": server.url, "price__input": 0, "price__output": 1000}
    done = secgauge("estimate", *arguments("advisory", advisories(10), "openai:m", **settings))
    _, stored, calls, tokens_in, tokens_out, _, cost = map(
        str.strip, done.stdout.split("\n")[2].split("|")[1:-1]
    )
    assert (stored, calls, tokens_out, cost, server.calls) == ("4", "6", "60", "0.060", [])
    assert 6 * 100 < int(tokens_in) < 6 * 400


def test_help_and_plan_import_nothing_heavy():
    code = "import sys, secgauge.cli.main, secgauge.pipeline.plan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "pyarrow", "numpy", "httpx", "dvc"} & set(loaded)
