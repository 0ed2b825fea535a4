import json
import zipfile

import pytest

from secgauge.tracks.advisory.truth import action
from tests.support.cli import run
from tests.support.files import jsonl, write

V3 = {"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}
V4 = {"type": "CVSS_V4", "score": "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:L/VI:N/VA:N/SC:N/SI:N/SA:N"}


def affected(name="p", **more):
    events = [{"introduced": "0"}, {"fixed": "1.2.0"}]
    ranges = [
        {"type": "ECOSYSTEM", "events": events},
        {"type": "GIT", "events": [{"fixed": "9ab"}]},
    ]
    return {"package": {"name": name, "ecosystem": "Debian:12"}, "ranges": ranges} | more


def record(name="X-1", **more):
    return {"id": name, "summary": "A flaw", "details": "More.", "affected": [affected()]} | more


def read(path):
    return run("advisory", path, "keywords", format="osv")


def test_a_file_a_folder_and_an_archive_give_the_same_cases():
    records = [record("X-2"), record("X-1"), record("X-3", withdrawn="2024-01-01T00:00:00Z")]
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("__MACOSX/._X-1.json", b"\0\5\xff")
        for each in records:
            archive.writestr(f"{each['id']}.json", json.dumps(each))
            write(f"folder/sub/{each['id']}.json", json.dumps(each, indent=1))
    first, *others = (
        read(path).table("cases") for path in ("all.zip", "folder", jsonl("f.json", records))
    )
    assert all(first.equals(other) for other in others)
    assert first.select("case_id", "description", "ecosystem", "action").rows() == [
        (name, "A flaw\n\nMore.", "Debian", "minor") for name in ("X-1", "X-2")
    ]
    assert "withdrawn: 1" in read("all.zip").stderr


@pytest.mark.parametrize(
    ("more", "label"),
    [
        ({"database_specific": {"severity": "Medium"}, "severity": [V3]}, "moderate"),
        ({"summary": "Important: A flaw"}, "high"),
        ({"severity": [V3]}, "critical"),
        ({"severity": [V3, V4]}, "moderate"),
        ({"severity": [{"type": "Ubuntu", "score": "negligible"}, V3]}, "low"),
        ({"affected": [affected(severity=[V3])]}, "critical"),
        (
            {"affected": [affected(ecosystem_specific={"severity": s}) for s in ("HIGH", "LOW")]},
            "high",
        ),
        ({"database_specific": {"severity": "UNKNOWN"}}, None),
        ({"database_specific": None, "affected": None}, None),
    ],
)
def test_each_publishers_severity_is_found_and_kept_out_of_the_text(more, label):
    done = read(jsonl("x.json", [record(**more)]))
    assert done.table("grades")["severity"].item() == label
    assert done.table("cases")["description"].item() == "A flaw\n\nMore."


def test_faults_name_the_record():
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("a.json", json.dumps(record()))
        archive.writestr("b.json", json.dumps(record()))
    assert "all.zip/b.json, line 1: duplicate id 'X-1'" in read("all.zip").error()
    assert "not a readable zip" in read(write("cut.zip", b"PK\3\4")).error()
    assert "x.json, line 1: id: missing" in read(write("x.json", "{}")).error()


def test_an_archive_that_swells_is_refused_unread():
    with zipfile.ZipFile("all.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.json", b" " * (65 << 20))
    assert "over the limit" in read("all.zip").error()


YAML_RECORD = """\
id: Y-1
details: 2024
published: 2023-05-06T07:08:09Z
withdrawn: null
affected:
- package: {name: no, ecosystem: PyPI}
  ranges:
  - type: ECOSYSTEM
    events:
    - introduced: 0
    - fixed: 1.10
"""


def test_yaml_keeps_versions_and_dates_as_typed():
    write("db/sub/Y-1.yml", YAML_RECORD)
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("sub/Y-1.YAML", YAML_RECORD)
    for path in ("db", "db/sub/Y-1.yml", "all.zip"):
        found = read(path).table("cases").select("description", "fixed", "action", "year")
        assert found.rows() == [("2024", ["1.10"], "minor", "2023")]


def test_a_yaml_file_may_hold_several_records():
    text = f"---\n{YAML_RECORD}---\n- {json.dumps(record('X-1'))}\n- {json.dumps(record('X-2'))}"
    assert read(write("x.yaml", text)).metrics["cases"] == 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id: a\n\tdetails: b", "x.yaml, line 2: not valid YAML"),
        ("details: a", "x.yaml: id: missing"),
        ("[" * 100_000, "nested too deeply"),
        ("a: &a [x]\nb: &b [*a, *a]", "line 2: *a stands inside"),
    ],
    ids=["tab", "no id", "deep", "aliases"],
)
def test_a_broken_yaml_record_stops_the_run(text, words):
    jsonl("db/good.json", [record()])
    write("db/x.yaml", text)
    assert words in read("db").error()


def test_files_that_are_left_unread_are_named():
    files = {
        "data/osv/X-1.json": json.dumps(record()),
        "data/osv/X-2.json.bak": json.dumps(record("X-2")),
        "tools/testdata/X-3.json": json.dumps(record("X-3")),
        "triage.yaml": "ids: [a]",
    }
    files |= {f"data/reports/GO-{n}.yaml": "{id: a, summary: b, modules: []}" for n in range(40)}
    with zipfile.ZipFile("db.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
            write(f"db/{name}", text)
    for done in (read("db"), read("db.zip")):
        assert done.metrics["cases"] == 1
        for name in ("data/osv/X-2.json.bak", "tools/ (1)", "triage.yaml", "data/reports/ (40)"):
            assert name in done.stderr
    assert "give its folder data/osv" in read("db/data/reports").error()
    write("rust/crates/a/RUSTSEC-2099-0001.md", "# A flaw")
    assert "its branch `osv`" in read("rust").error()


def test_records_that_share_an_alias_are_one_cluster():
    records = [
        record("D", aliases=["CVE-2"]),
        record("C", aliases=["cve-1", "CVE-2"]),
        record("B", aliases=["CVE-1"]),
        record("E", aliases=["D", ""]),
        record("F", aliases=[""], related=["CVE-1"]),
        record("G", aliases=None),
        record("A", aliases=["F", "G"], withdrawn="2024-01-01T00:00:00Z"),
    ]
    for ordered in (records, records[::-1]):
        cases = read(jsonl("x.json", ordered)).table("cases")
        clusters = dict(cases.select("case_id", "cluster").rows())
        assert clusters == dict.fromkeys("BCDE", "B") | {"F": "F", "G": "G"}


def test_an_unmaintained_crate_has_no_fix():
    notice = record(affected=[affected(database_specific={"informational": "unmaintained"})])
    assert read(jsonl("x.json", [notice])).table("cases")["action"].item() is None


@pytest.mark.parametrize("date", ["2019-09-12", "2019/9/12", "12-09-2019", "2019-09-12T10:00:00Z"])
def test_a_date_is_no_fixed_version(date):
    assert action([date], None, "PyPI") is action([date], "1.0", "PyPI") is None
    assert action([date, "1.2.3"], "1.2.0", "PyPI") == "patch"
    assert action(["2019.9.12"], None, "PyPI") == "patch"
