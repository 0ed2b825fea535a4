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
    assert (
        "answers none of the chosen cases" in run("pairs", pairs(1), f"predictions:{said}").error()
    )


def with_column(name, values):
    rows = [{"before": f"a{n}", "after": f"b{n}", name: it} for n, it in enumerate(values)]
    pl.DataFrame(rows).write_csv("p.csv")
    return "p.csv"


@pytest.mark.parametrize(
    ("name", "values", "faulty"),
    [
        ("vul", [1, 0, 0], [True, False, False]),
        ("target", [0, 0], [False, False]),
        ("is_vulnerable", [False, True], [False, True]),
        ("y", [1.0, -1.0], [True, False]),
        ("kind", ["Vulnerable", "not vulnerable"], [True, False]),
        ("verdict", ["TP", "FP"], [True, False]),
        ("ground_truth", ["true_positive", "False Positive"], [True, False]),
        ("manual_review", ["confirmed", "rejected"], [True, False]),
        ("state", ["FP", "FP"], [False, False]),
        ("anfaellig", ["yes", "no"], [True, False]),
    ],
)
def test_one_label_for_the_pair_is_noticed_and_read(name, values, faulty):
    data = with_column(name, values)
    message = run("pairs", data, "shorter", language="c").error()
    assert f"set `fields.label` to {name}" in message
    found = cases(data, language="c", fields__label=name)
    assert found.select("before_label", "after_label").rows() == [(it, False) for it in faulty]
    assert cases(data, language="c", all_fixes="true")["before_label"].all()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("reviewer", ["al", "bo"]),
        ("target", ["x86", "arm"]),
        ("vul", [1, 1]),
        ("idx", [0, 1]),
        ("hunks", [0, 1, 2]),
    ],
)
def test_other_columns_are_no_labels(name, values):
    assert cases(with_column(name, values), language="c")["before_label"].all()


@pytest.mark.parametrize(
    ("name", "values"), [("triage", ["keep", "drop"]), ("state", ["confirmed", "rejected", "?"])]
)
def test_a_label_column_with_unknown_words_is_noticed(name, values):
    done = run("pairs", with_column(name, values), "shorter", language="c")
    assert f"{name} looks like a label" in done.error()


def test_neighbours_of_one_commit_are_a_pair_only_if_they_are_one_method():
    body = "(char *a, int n) { check(a, n); copy(buffer, a, n); }"
    renamed = [side("", 1, func=f"int old{body}"), side("", 0, func=f"int new{body}")]
    rows = [side("f", 1), side("f", 0), *renamed, side("g", 1), side("h", 0)]
    done = run("pairs", jsonl("p.jsonl", rows), "shorter", language="c")
    assert done.table("cases")["before"].to_list() == [rows[0]["func"], rows[2]["func"]]
    assert "2 of 6" in done.stderr


def test_an_empty_label_for_the_pair_is_an_error():
    done = run("pairs", with_column("vul", [1, None]), "shorter", language="c", fields__label="vul")
    assert "line 3: vul: empty" in done.error()


def test_the_language_setting_fills_in_where_a_pair_does_not_tell():
    own = [{"language": "go"}, {"path": "a.rs"}, {}]
    data = jsonl("p.jsonl", [{"before": "a", "after": "b"} | each for each in own])
    assert cases(data, language="C++")["language"].to_list() == ["go", "rust", "cpp"]


def side(name, target, commit="c1", **more):
    return {
        "project": "shop",
        "commit_id": commit,
        "target": target,
        "func": f"int {name}(void) {{ return {target}; }}",
        "file_name": "None",
        "cwe": ["CWE-125"],
    } | more


def sources(*names):
    return [(side(name, 1)["func"], side(name, 0)["func"]) for name in names]


def test_neighbouring_rows_are_a_pair():
    rows = [side("f", 1), side("f", 0, "c2"), side("g", 0), side("g", 1)]
    pl.DataFrame(rows).write_parquet("p.parquet")
    pl.DataFrame([row | {"cwe": str(row["cwe"])} for row in rows]).write_csv("p.csv")
    for data in (jsonl("p.jsonl", rows), "p.parquet", "p.csv"):
        found = cases(data, language="c")
        assert found.select("before", "after").rows() == sources("f", "g")
        shared = found.select("domain", "cluster", "path", "cwe", "before_label", "after_label")
        assert shared.rows() == [("security", "shop", None, ["CWE-125"], True, False)] * 2


def test_an_unpaired_file_gives_its_pairs_and_counts_the_rest():
    rows = [side("f", 1), side("g", 0), side("h", 1), side("h", 0, "c2"), side("i", 0)]
    done = run("pairs", jsonl("p.jsonl", [*rows, side("f", 0)]), "shorter", language="c")
    assert done.table("cases").select("before", "after").rows() == sources("f")
    assert "4 of 6, of which 1 faulty; the first is at p.jsonl, line 2" in done.stderr


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([side("f", 1), side("g", 0, "c2")], "no two rows are one method"),
        ([side("f", 1), side("g", 0)], "no two rows are one method"),
        ([side("f", 1), side("f", None)], "line 2: label: missing"),
        ([side("f", 1, split="public"), side("f", 0, split="private")], "split: differs"),
    ],
)
def test_mistakes_in_rows_of_one_side(rows, words):
    assert words in run("pairs", jsonl("p.jsonl", rows), "shorter", language="c").error()


def test_rows_with_one_id_are_a_pair():
    rows = "pair_id,side,code,bad\nx,after,x2,0\ny,before,y1,0\nx,before,x1,0\ny,after,y2,1"
    found = cases(write("p.csv", rows), language="c", fields="{source: code, label: bad}")
    assert found.select("case_id", "before", "after", "before_label", "after_label").rows() == [
        ("x", "x1", "x2", False, False),
        ("y", "y1", "y2", False, True),
    ]


def test_a_broken_sheet_of_sides_names_its_own_fault():
    data = write("p.csv", "func,target\na,1\nb,0,extra")
    assert "line 3: 3 cells under 2 headings" in run("pairs", data, "shorter").error()
    assert "in `fields`" in run("pairs", write("p.csv", "old,new\na,b"), "shorter").error()
