"""What a model judge is shown: truths' places, and findings that restate a matched truth."""

import json
from pathlib import Path

import polars as pl
import pytest

from tests.support.cli import run, secgauge
from tests.support.contests import audit, contest, shown, vote
from tests.support.files import jsonl, result, sarif


def judged(server, data, found, **settings):
    system = "findings:" + (found if isinstance(found, str) else jsonl("found.jsonl", [found]))
    data = jsonl("contests.jsonl", [data])
    return run("contest", data, system, judge="openai:m", base_url=server.url, **settings)


def same_description(call):
    truth, findings = shown(call)
    same = [it for it in findings if it.get("description") == truth["title"][-1]]
    return vote(*((it["finding"], "exact") for it in same))


def decoys(count):
    return [{"id": f"d{n:02}", "title": f"bug a, bug b, number {n}"} for n in range(count)]


@pytest.mark.parametrize(
    "place",
    [
        {"file": "src/A.sol", "location": "exit(), lines 41-44"},
        {"file": "/tmp/code/src/A.sol:42"},
        {"file": "A.sol", "location": "L40"},
        {"location": "src\\A.sol#L42"},
    ],
)
def test_a_finding_at_a_truths_lines_reaches_the_judge_whatever_its_words(server, place):
    server.reply = lambda call: vote()
    data = contest("c", "a")
    data["truths"][0] |= {"file": "src/A.sol", "line": 40, "end_line": 45}
    far = [it | {"file": "src/A.sol", "location": "line 400"} for it in decoys(12)]
    found = {"contest": "c", "findings": [*far, {"id": "x", "title": "Other words"} | place]}
    assert judged(server, data, found).code == 0
    truth, findings = shown(server.take()[0])
    assert truth == {"title": "bug a", "file": "src/A.sol", "line": 40, "end_line": 45}
    assert (len(findings), findings[-1]["title"]) == (8, "Other words")


def test_a_findings_line_is_shown_only_beside_a_truth_with_a_file(server):
    server.reply = lambda call: vote()
    data = contest("c", "ab")
    data["truths"][0]["file"] = "A.sol"
    sarif("c.sarif", [result("A.sol")])
    assert judged(server, data, "c.sarif").code == 0
    lines = {truth["title"]: it.get("line") for truth, (it,) in map(shown, server.take())}
    assert lines == {"bug a": 1, "bug b": None}


@pytest.mark.parametrize(
    ("place", "words"),
    [({"line": 3}, "no `file`"), ({"file": "A", "line": 3, "end_line": 2}, "no greater")],
)
def test_lines_that_name_no_place_are_refused(server, place, words):
    data = contest("c", "a")
    data["truths"][0] |= place
    assert words in judged(server, data, audit("c", "x")).error()


def test_moving_a_truth_changes_the_dataset_and_older_results_still_compare():
    data, system = contest("c", "a"), "findings:" + jsonl("found.jsonl", [audit("c", "a")])
    old = run("contest", jsonl("c.jsonl", [data]), system, out="old")
    metadata = {"secgauge": pl.read_parquet_metadata("old/cases.parquet")["secgauge"]}
    cases = old.table("cases").drop("file", "line", "end_line")
    cases.write_parquet("old/cases.parquet", metadata=metadata)
    run("contest", "c.jsonl", system, out="same")
    assert json.loads(secgauge("diff", "old", "same", "--json").stdout)[0]["verdict"] == "same"
    data["truths"][0]["file"] = "A.sol"
    moved = run("contest", jsonl("c.jsonl", [data]), system, out="moved")
    assert moved.pick("signature") != old.pick("signature")
    assert moved.table("verdicts").equals(old.table("verdicts"))


def test_a_restatement_beyond_the_shortlist_is_a_duplicate(server):
    server.reply = same_description
    first = {"id": "a", "title": "bug a", "description": "a"}
    again = [{"id": f"z{n}", "title": "Other words", "description": "a"} for n in range(2)]
    found = {"contest": "c", "findings": [first, *decoys(25), *again]}
    done = judged(server, contest("c", "ab"), found)
    assert done.pick("exact", "duplicates", "false_positives") == [1, 2, 25]
    # Two votes on each shortlist, one on the batch without a duplicate, and two on the other.
    assert len(server.take()) == 7
    assert judged(server, contest("c", "ab"), found).pick("duplicates") == [2]
    assert not server.take()


def test_a_recording_without_the_votes_on_duplicates_keeps_its_matches(server):
    server.reply = same_description
    found = {"contest": "c", "findings": [{"id": "a", "title": "bug a", "description": "a"}]}
    found["findings"] += decoys(12)
    judged(server, contest("c", "a"), found)
    lines = Path("out/judge.responses.jsonl").read_text().splitlines(keepends=True)
    Path("votes.jsonl").write_text("".join([lines[0], *(it for it in lines if "F1" in it)]))
    done = run("contest", "contests.jsonl", "findings:found.jsonl", judge="recorded:votes.jsonl")
    assert done.pick("exact", "false_positives", "ungraded") == [1, 12, 0]
    assert "no usable vote on 5 findings" in done.stderr
