import json
import zipfile

import pytest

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
