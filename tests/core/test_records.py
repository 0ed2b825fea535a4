"""Files as people save them give the same cases; broken ones, a message that finds the fault."""

import json
from pathlib import Path

import polars as pl
import pytest

from tests.support.cli import run
from tests.support.files import advisories, advisory, jsonl, snapshot, write

RECORDS = [
    {
        "id": "1",
        "description": 'Caf\u00e9, "x";\nmore',
        "package": "a",
        "severity": "high",
        "fixed": "1.10",
    },
    {
        "id": "2",
        "description": "Two\u2028lines",
        "package": ["b", "c"],
        "severity": "low",
        "fixed": None,
    },
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
CSV = "id,description,package,severity,fixed\n"
CSV += '1,"Caf\u00e9, ""x"";\nmore",a,high,1.10\n2,Two\u2028lines,b|c,low,\n'
SAME = {
    "bom and crlf.jsonl": "\ufeff" + "\r\n\r\n".join(LINES),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "bare numbers.jsonl": "\n".join(LINES).replace('"1.10"', "1.10").replace('"1"', "1"),
    "shouting.jsonl": "\n".join(LINES).replace('"severity": "high"', '" Severity": " HIGH "'),
    "plain.csv": CSV,
    "excel.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "titled.csv": "Our advisories,,\n,,\n" + CSV.replace("id,desc", "ID , Desc") + ",,,,\n\n",
    "data frame.csv": CSV.replace("b|c", "\"['b', 'c']\"").replace(",a,", ',"[""a""]",'),
    "dashes.csv": CSV.replace("low,", "\uff2c\uff2f\uff37,N/A"),
    "semicolons.csv": "sep=;\n" + CSV.replace(",", ";").replace("\u00e9;", "\u00e9,"),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_records_saved_otherwise_give_the_same_cases(name):
    clean = run("advisory", jsonl("clean.jsonl", RECORDS), "keywords", out="clean")
    other = run("advisory", write(name, SAME[name]), "keywords")
    assert other.table("cases").equals(clean.table("cases"))
    assert other.metrics == clean.metrics
    assert other.table("cases")["fixed"].to_list() == [["1.10"], []]


GOOD = json.dumps(advisory(0)) + "\n"
HEAD = "id,description,package,severity\n"
BAD = [
    ("d.jsonl", GOOD + '{"id": "x", \n' + GOOD, ["line 2", "not valid JSON", "correct it"]),
    ("d.jsonl", GOOD + "\n" + GOOD, ["line 3", "duplicate id 'a000'", "line 1", "rename"]),
    ("d.jsonl", "\n", ["has no cases", "add one"]),
    ("d.jsonl", GOOD + "7\n", ["line 2", "keys and values"]),
    ("d.jsonl", GOOD.replace("severity", "severty"), ["line 1: severity: missing; add it"]),
    ("d.jsonl", GOOD.replace('"low"', '"lowish"'), ["line 1", "'lowish'", "`words`"]),
    ("d.jsonl", GOOD.replace("patch", "pacth"), ["line 1: action", "did you mean 'patch'"]),
    ("d.jsonl", GOOD.replace("a000", " "), ["line 1: id: empty"]),
    ("d.jsonl", GOOD.replace("Flaw", "\\ud800"), ["line 1: description"]),
    ("d.jsonl", "[" * 100_000, ["line 1", "nested too deeply"]),
    ("d.jsonl", GOOD.encode() + b'{"id": "\xe9"}', ["line 2", "save the file as UTF-8"]),
    ("d.jsonl", json.dumps(advisory(0, severity=None, cvss="CVSS:3.1/AV:Q")), ["line 1", "CVSS"]),
    ("d.jsonl", json.dumps(advisory(0, action=None, fixed="2.0", installed="x")), ["line 1", "x"]),
    ("d.jsonl", "```json\n" + GOOD + "```", ["line 1", "Markdown fence"]),
    ("d.jsonl", GOOD + "// ours\n", ["line 2", "no comments"]),
    ("d.jsonl", GOOD.replace("}", ",}"), ["line 1", "remove the comma"]),
    ("d.jsonl", GOOD.replace("{", '{"Severity": "high", '), ["line 1", "two keys 'severity'"]),
    ("d.csv", "CVE;description;package;severity\n", ["'CVE, description,", "lacks id"]),
    ("d.csv", HEAD + "1,x,['p,low\n", ["line 2: package", "starts like a list"]),
    ("d.csv", HEAD, ["has no cases"]),
    ("d.csv", "id,text\n1,x\n", ["no header row", "description"]),
    ("d.csv", HEAD + '1,"a\nb",p,low\n2,a, b,p,low\n', ["line 4", "5 cells under 4", "quotes"]),
    ("d.csv", HEAD + "1,cut off\n", ["line 2", "2 cells under 4"]),
    ("d.csv", HEAD + '1,"open,p,low\n2,x,p,low\n', ["line 2", "quotes"]),
    ("d.csv", HEAD + "1,,p,low\n", ["line 2: description: empty"]),
    ("d.csv", "id,description,package,severity,Severity\n", ["two columns 'severity'"]),
]


@pytest.mark.parametrize(("name", "content", "parts"), BAD, ids=[each[2][-1] for each in BAD])
def test_a_bad_file_gives_one_message_and_leaves_earlier_results(name, content, parts):
    assert run("advisory", advisories(3), "keywords").code == 0
    before = snapshot("out")
    done = run("advisory", write(name, content), "keywords")
    assert done.stderr == done.error() + "\n"
    for part in (name, *parts):
        assert part in done.error()
    Path("out/UNFINISHED").unlink()
    assert snapshot("out") == before


def test_parquet_gives_the_same_cases():
    pl.DataFrame(map(advisory, range(3))).write_parquet("d.parquet")
    clean = run("advisory", advisories(3), "keywords", out="clean").table("cases")
    assert run("advisory", "d.parquet", "keywords").table("cases").equals(clean)


def test_nested_keys_and_ecosystems_are_read_in_any_case():
    fixture = {"id": "a", "text": "x", "expected": [{"Kind": "key", " LINE": 3}]}
    cases = run("scanner", jsonl("f.jsonl", [fixture]), "mock").table("cases")
    assert cases["expected"][0][0]["line"] == 3
    data = jsonl("a.jsonl", [advisory(0, ecosystem="pypi"), advisory(1, ecosystem="PYPI")])
    assert run("advisory", data, "keywords", only="PyPI").pick("cases") == [2]


def test_an_unread_column_and_a_date_without_its_year_are_noted():
    data = write("d.csv", f"Fixed in,published,{HEAD}2.0,43904,1,x,p,low\n")
    done = run("advisory", data, "keywords")
    assert done.pick("cases") == [1]
    assert "d.csv: columns that are not read: fixed_in" in done.stderr
    assert "d.csv, line 2: published: no year" in done.stderr


def test_a_missing_file_and_a_foreign_format_are_named():
    assert "nowhere.jsonl does not exist" in run("advisory", "nowhere.jsonl", "keywords").error()
    assert "if it is osv" in run("advisory", write("all.zip", b"PK"), "keywords").error()
