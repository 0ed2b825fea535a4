import json
from collections import Counter

import polars as pl
import pytest

from secgauge.tracks.pairs.questions import applicable
from tests.support.cli import run
from tests.support.files import ROOT, jsonl, write
from tests.support.pairs import pair, pairs, scored


def cases(data, **settings):
    return run("pairs", data, "shorter", **settings).table("cases")


def test_questions_by_language():
    counts = {"python": 21, "typescript": 21, "java": 22, "go": 22, "rust": 28, "c": 30, "cpp": 30}
    assert {name: len(applicable("security", name, None)) for name in counts} == counts
    assert applicable("lint", "go", "Use {braces}.")["lint"].endswith("Use {braces}.")


@pytest.mark.parametrize(("name", "least"), [("bug", 60), ("security", 60), ("lint", 40)])
def test_the_starter_has_benign_pairs_context_and_no_length_giveaway(name, least):
    done = run("pairs", ROOT / f"data/raw/pairs/{name}.jsonl", "shorter")
    assert least <= done.metrics["cases"] > done.metrics["eligible"]
    assert 0.4 <= done.metrics["pair_order"] <= 0.6
    assert done.table("cases")["before_callees"].list.len().sum() > 0


@pytest.mark.parametrize(
    ("path", "format", "figures", "ordered"),
    [("sven", "sven", [803, 269, 5], 572), ("defects4j/pairs.jsonl", None, [348, 16, 0], 265)],
)
def test_shorter_on_real_pairs(datasets, path, format, figures, ordered):
    done = run("pairs", datasets / path, "shorter", format=format)
    assert done.pick("cases", "clusters", "same_sides") == figures
    assert done.table("grades")["ordered"].sum() == ordered


def test_a_mapping_reads_jsonl_csv_and_parquet_alike():
    rows = [
        {
            "No": n,
            "Old code": f"  a{n}\n",
            "new": "b",
            "bad": n,
            "file": "x.rs",
            "ok": 0,
            "imports": "i\nj",
        }
        for n in (0, 1)
    ]
    pl.DataFrame(rows).write_csv("p.csv", separator=";")
    pl.DataFrame(rows).write_parquet("p.parquet")
    fields = "{id: No, before: Old code, after: new, before_label: bad, after_label: ok}"
    first, *rest = (cases(p, fields=fields) for p in (jsonl("p.jsonl", rows), "p.csv", "p.parquet"))
    assert all(first.equals(each) for each in rest)
    columns = ["case_id", "language", "domain", "before", "before_label", "after_imports"]
    assert first.select(columns).row(0) == ("0", "rust", "bug", "  a0\n", False, ["i", "j"])


def test_nested_fields_and_a_side_with_its_own_context():
    record = {"a": {"code": "x"}, "after": {"source": "y", "edges": ["own"]}, "edges": ["shared"]}
    found = cases(jsonl("p.jsonl", [record | {"language": "C#"}]), fields__before="a.code")
    columns = ["language", "before", "before_label", "after_label", "before_edges", "after_edges"]
    assert found.select(columns).row(0) == ("csharp", "x", True, False, ["shared"], ["own"])


@pytest.mark.parametrize(
    ("changes", "settings", "words"),
    [
        ({"before": "x"}, {}, "line 2: before has no label"),
        ({"before": {"source": " "}}, {}, "line 2: before.source: empty"),
        ({"after": {"source": "x", "label": "maybe"}}, {}, "line 2: after.label"),
        ({"language": None}, {}, "line 2: language: missing"),
        ({"id": "p0000"}, {}, "line 2: duplicate id"),
        ({"domain": "security"}, {}, "choose with `domain`"),
        ({"domain": "lint"}, {"domain": "lint"}, "line 2: rule: missing"),
        ({}, {"domain": "security"}, "has no security pairs"),
        ({}, {"fields__repository": "repositry"}, "did you mean 'repository'"),
        ({}, {"fields__before": "old"}, "line 1: old: missing"),
        ({}, {"fields__befor": "old"}, "did you mean 'before'"),
        ({}, {"floors__has_bugs": 0.5}, "did you mean 'has_bug'"),
        ({}, {"floors__has_bug": 60}, "floors.has_bug"),
        ({"repository": None}, {"split": "public"}, "line 2: repository: missing"),
        ({"split": "private"}, {"split": "public"}, "line 1: split: should be"),
    ],
)
def test_mistakes(changes, settings, words):
    data = jsonl("p.jsonl", [pair(0), pair(1) | changes])
    assert words in run("pairs", data, "shorter", **settings).error()


def test_labels_under_another_name_are_not_missed():
    flat = jsonl("p.jsonl", [{"language": "c", "before": "x", "after": "y", "label_old": False}])
    assert "line 1: label_old looks like a label" in run("pairs", flat, "shorter").error()
    sides = "{before: before.source, after: after.source}"
    assert "before.label looks like" in run("pairs", pairs(1), "shorter", fields=sides).error()


def test_one_domain_of_a_mixed_file():
    data = jsonl("p.jsonl", [pair(0), pair(1, domain="Security")])
    assert cases(data, domain="security")["case_id"].to_list() == ["p0001"]


def test_a_hashed_split_is_disjoint_and_stable():
    records = [pair(n, repository=f"R{n // 2}" if n % 2 else f"r{n // 2}") for n in range(200)]
    for n in range(0, 40, 4):
        records[n]["before"]["source"] = f"  {records[n + 2]['after']['source']}\n"

    def split(records, name):
        return set(cases(jsonl("p.jsonl", records), split=name, private_share=0.4)["cluster"])

    public, private = split(records, "public"), split(records, "private")
    assert Counter([*public, *private]) == {f"r{n}": 1 for n in range(100)}
    assert 25 < len(private) < 55
    assert all((f"r{n}" in private) == (f"r{n + 1}" in private) for n in range(0, 20, 2))
    assert split(records[99::-1], "private") == private & {f"r{n}" for n in range(50)}


def test_a_given_split():
    def given(**changes):
        return jsonl("p.jsonl", [pair(0, split="public"), pair(1, split="Private") | changes])

    assert cases(given(), split="private")["case_id"].to_list() == ["p0001"]
    assert "has private pairs" in run("pairs", given(), "shorter").error()
    for what, leak in (
        ("repository", {"repository": "R0"}),
        ("method", {"after": pair(0)["before"]}),
    ):
        message = run("pairs", given(**leak), "shorter", split="public").error()
        assert f"line 2: its {what} is private here and public at p.jsonl, line 1" in message


def test_predictions_in_a_spreadsheet():
    rows = "ID,Side,has_bug,does_what_it_claims,cost_usd\np0000,Before,0.1,0.2,1\np0000,after,.1,,2"
    done = run("pairs", pairs(1), f"predictions:{write('said.csv', rows)}")
    assert done.pick("tp", "fp", "cost_usd") == [1, 0, 3]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (60, "line 1: score: should be less than or equal to 1"),
        (float("nan"), "line 1: score"),
        ({}, "line 1: has no `score`"),
        ({"scores": {"hasbug": 1}}, "did you mean 'has_bug'"),
        ({"side": "after", "score": 1}, "line 2: duplicate id"),
    ],
)
def test_mistakes_in_predictions(said, words):
    assert words in scored([(True, False, said, 0)]).error()


def test_predictions_for_other_pairs():
    said = write("said.jsonl", json.dumps({"id": "x", "side": "after", "score": 1}))
    assert "none of the dataset's ids" in run("pairs", pairs(1), f"predictions:{said}").error()
