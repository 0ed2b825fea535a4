"""Input beyond the stated limits, paths that lead out, and a disk that fills."""

import json
import resource
import subprocess
import zipfile
from pathlib import Path

import pytest

from secgauge.core import limits
from secgauge.core.files import write_files
from tests.support.cli import arguments, run
from tests.support.files import advisories, advisory, jsonl, snapshot, write

OSV = json.dumps({"id": "A", "summary": "High: a flaw"})


def test_a_file_and_a_field_over_their_limits_are_refused():
    with Path("huge.jsonl").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    assert "over the limit of 1,073,741,824" in run("advisory", "huge.jsonl", "keywords").error()
    long = jsonl("long.jsonl", [advisory(0, description="x" * (limits.MAX_TEXT_CHARS + 1))])
    assert "line 1: description" in run("advisory", long, "keywords").error()


@pytest.mark.parametrize(("depth", "code"), [(limits.MAX_DEPTH, 0), (limits.MAX_DEPTH + 1, 2)])
def test_nesting_has_one_limit_on_every_python(depth, code):
    notes = json.loads("[" * (depth - 1) + "]" * (depth - 1))
    assert run("advisory", jsonl("d.jsonl", [advisory(0, notes=notes)]), "keywords").code == code


def test_a_zipped_record_over_its_limit_is_refused():
    with zipfile.ZipFile("all.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.json", b" " * (limits.MAX_RECORD_BYTES + 1))
    message = run("advisory", "all.zip", "keywords", format="osv").error()
    assert "all.zip/a.json: 67,108,865 bytes is over the limit" in message


def test_an_archives_paths_are_only_names(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir("inner")
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("../outside.json", OSV)
    assert run("advisory", "all.zip", "keywords", format="osv").pick("cases") == [1]
    assert list(tmp_path.rglob("outside.json")) == []


def test_a_link_out_of_a_datasets_folder_is_refused():
    write("osv/records/a.txt", OSV)
    Path("osv/a.json").symlink_to("records/a.txt")
    assert run("advisory", "osv", "keywords", format="osv").pick("cases") == [1]
    Path("osv/b.json").symlink_to(Path(write("mine.json", OSV.replace("A", "B"))).resolve())
    assert "osv/b.json is a link out of osv" in run("advisory", "osv", "mock", format="osv").error()


def test_a_full_disk_is_named_and_leaves_the_last_results():
    assert run("advisory", advisories(3), "keywords").code == 0
    before = snapshot("out")
    done = subprocess.run(
        ["secgauge", "run", *arguments("advisory", advisories(40), "keywords"), "--out", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)),
        capture_output=True,
        text=True,
        check=False,
    )
    Path("out/UNFINISHED").unlink()
    assert (done.returncode, snapshot("out")) == (2, before)
    assert done.stderr.startswith("error: out/grades.parquet: File too large")


def test_a_write_that_is_cut_off_never_leaves_old_files_beside_new_ones(monkeypatch):
    write_files(Path("out"), {"a": b"old", "b": b"old"})
    replace = Path.replace

    def only_the_first(draft, target):
        if target.name != "a":
            raise KeyboardInterrupt
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", only_the_first)
    with pytest.raises(KeyboardInterrupt):
        write_files(Path("out"), {"a": b"new", "b": b"new"})
    assert snapshot("out") == {Path("out/a"): b"new"}
