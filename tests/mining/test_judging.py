import csv
import json
import re
from pathlib import Path

import pytest

from tests.support.cli import secgauge
from tests.support.history import History, function, mine
from tests.support.server import chat

VERDICTS = {"f": "faulty", "g": "Clean", "h": "unsure", "k": "maybe"}


def asked(call):
    return re.search(r'"name": "(\w+)"', call.prompt)[1]


@pytest.fixture
def ids(server):
    history = History()
    history.commit({f"{name}.py": function(name, 0) for name in VERDICTS})
    history.commit({f"{name}.py": function(name, 1) for name in VERDICTS}, "Fix the sums")
    server.reply = lambda call: chat(
        json.dumps({"reason": '=1, or\n"two"', "verdict": VERDICTS[asked(call)]})
    )
    return {name: pair["id"] for name, pair in mine("shop", "--grep", "fix").changed.items()}


def review(server, *settings, out="reviews.csv"):
    words = [word for each in (f"base_url={server.url}/v1", *settings) for word in ("--set", each)]
    return secgauge("review", "pairs.jsonl", "--judge", "openai:judge-1", "--out", out, *words)


@pytest.mark.parametrize("out", ["reviews.csv", "reviews.jsonl"])
def test_verdicts_are_scored_and_marked_and_never_bought_twice(server, ids, out):
    done = review(server, out=out)
    assert re.search(r"is unsure +\| 1 .*no usable answer +\| 1 ", done.stdout, re.DOTALL)
    prompt = next(call.prompt for call in server.take() if asked(call) == "f")
    assert all(text in prompt for text in ("Fix the sums", "+    return x + 1", "g.py: g"))
    written = Path(out).read_bytes()
    assert review(server, out=out).code == 0
    assert Path(out).read_bytes() == written
    Path(out).unlink()
    review(server, out=out)
    assert (Path(out).read_bytes(), server.calls) == (written, [])
    words = ["--data", "pairs.jsonl", "--set", f"reviews={out}", "--system", "shorter"]
    report = secgauge("run", "pairs", *words, "--out", "run").stdout
    assert all(text in report for text in ("model-labelled", "judge-1", "2 unreviewed"))
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert (metrics["cases"], metrics["tp"] + metrics["fn"]) == (2, 1)


def test_a_persons_file_is_added_to_in_its_own_form(server, ids):
    theirs = f"\ufeffNote;ID;Who;Model;Verdict\r\nseen;{ids['g']};ann;;faulty".encode()
    Path("reviews.csv").write_bytes(theirs)
    review(server)
    assert "g" not in map(asked, server.calls)
    assert Path("reviews.csv").read_bytes().startswith(theirs)
    rows = list(csv.reader(Path("reviews.csv").read_text().splitlines(), delimiter=";"))
    assert rows[2:] == [['\'=1, or "two"', ids["f"], "", "judge-1", "faulty"]]


@pytest.mark.parametrize(
    ("content", "setting", "message"),
    [
        ("id,verdict\n", "repeats=1", "no column `model`"),
        ("id,verdict,model\nother,clean,\n", "repeats=1", "no pair 'other'"),
        ("", "repeats=2", "odd"),
        ("", "budget_usd=1", "needs `price`"),
    ],
)
def test_a_mistake_shows_before_any_call(server, ids, content, setting, message):
    Path("reviews.csv").write_text(content)
    done = review(server, setting)
    assert (done.code, server.calls) == (2, [])
    assert message in done.stderr


def test_the_budget_stops_it_and_the_same_command_resumes(server, ids):
    server.reply = lambda call: chat('{"reason": "", "verdict": "faulty"}')
    priced = ["price={input: 0, output: 100000}", "max_tokens=10", "concurrency=1"]
    assert review(server, *priced, "budget_usd=2.5").code == 3
    assert len(server.take()) == 2
    assert review(server, *priced, "budget_usd=2.5").code == 0
    assert len(server.take()) == 2
    assert Path("reviews.csv").read_text().count("faulty") == 4


def test_the_majority_of_several_votes_decides(server, ids):
    votes = ["faulty", "clean", "clean"]
    server.reply = lambda call: chat(json.dumps({"verdict": votes[call.number % 3]}))
    review(server, "repeats=3", "concurrency=1")
    assert Path("reviews.csv").read_text().count("clean") == 4
