import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from secgauge.core.errors import BadInput
from secgauge.core.files import replace_folder, write_files
from secgauge.core.tables import Schema, Table, read_table
from tests.support.cli import ask, run
from tests.support.files import advisories, snapshot, write

SCHEMA = Schema("test", ["id"], [("id", pa.string()), ("n", pa.list_(pa.int64()))])


def test_the_bytes_do_not_depend_on_the_order_of_rows():
    frame = SCHEMA.frame([{"id": str(n), "n": [n]} for n in range(1000)])
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert SCHEMA.parquet(Table(shuffled)) == SCHEMA.parquet(Table(frame))


def test_every_table_of_a_run_carries_its_format_version():
    run("advisory", advisories(3), "keywords")
    headers = [
        json.loads(pq.read_metadata(p).metadata[b"secgauge"]) for p in Path("out").glob("*.parquet")
    ]
    assert {(header["table"], header["format"]) for header in headers} == {
        ("advisory/cases", 1),
        ("advisory/predictions", 1),
        ("advisory/grades", 1),
        ("breakdown", 1),
    }


def test_a_newer_or_a_damaged_table_is_refused():
    pq.write_table(pa.table({"id": [1]}, metadata={"secgauge": '{"format": 2}'}), "new.parquet")
    with pytest.raises(BadInput, match="upgrade secgauge"):
        read_table(Path("new.parquet"))
    with pytest.raises(BadInput, match="not a whole secgauge table"):
        read_table(Path(write("cut.parquet", Path("new.parquet").read_bytes()[:-9])))


def test_a_newer_journal_and_a_newer_export_are_refused(server):
    data = advisories(1)
    assert ask(server, data).code == 0
    for path in (*Path(".secgauge").rglob("*.jsonl"), Path("out/responses.jsonl")):
        write(path, path.read_text().replace('"format": 1', '"format": 2'))
    for done in (ask(server, data), run("advisory", data, "recorded:out/responses.jsonl")):
        assert "has format version 2, newer than 1; upgrade secgauge" in done.error()


def test_a_write_that_fails_replaces_nothing():
    write_files(Path("out"), {"a": b"old", "b": b"old"})
    before = snapshot("out")
    with pytest.raises(OSError, match="exists"):
        write_files(Path("out"), {"a": b"new", "b/c": b"new"})
    assert snapshot("out") == before


def test_a_replaced_folder_keeps_nothing_else():
    replace_folder(Path("out"), {"x/y/a": b"1", "b": b"1"})
    replace_folder(Path("out"), {"b": b"2"})
    assert list(Path("out").rglob("*")) == [Path("out/b")]
