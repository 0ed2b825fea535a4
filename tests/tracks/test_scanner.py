import polars as pl
import pytest

from secgauge.core.errors import BadInput, Incomplete
from secgauge.tracks.scanner import detect_secrets
from secgauge.tracks.scanner.tools import capture, laid_out
from tests.support.cli import run
from tests.support.files import jsonl, result, sarif, snapshot, write

SECRET = "q8Zr2LmX0vTn"
COUNTS = ("tp", "fp", "fn", "tn")


@pytest.fixture
def data():
    return jsonl(
        "secrets.jsonl",
        [
            {"id": "found", "text": f'# \u00e9\npassword = "{SECRET}"', "expected": ["password"]},
            {
                "id": "a b.c",
                "text": "the door code is 4711",
                "expected": [{"kind": "pin", "line": 1}],
            },
            {"id": "alarm", "text": 'password = "ask the operator"', "expected": []},
            {"id": "clean", "text": "x = 1", "filename": "a.py", "expected": []},
        ],
    )


def test_detect_secrets_runs_live_in_any_locale_and_no_secret_leaves_the_cases(data, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    done = run("scanner", data, "detect-secrets")
    assert done.pick(*COUNTS, "f1") == [1, 1, 1, 1, 0.5]
    assert "system=detect-secrets@1.5.0" in done.metrics["signature"]
    stored = [done.table(name).write_json() for name in ("predictions", "grades", "breakdown")]
    assert SECRET not in "".join([*stored, done.stdout, str(done.metrics)])


def test_another_version_than_the_pinned_one_is_refused(data):
    assert (
        "at 1.5.0, but its `version` says 1.10"
        in run("scanner", data, "detect-secrets", version="1.10").error()
    )


@pytest.mark.parametrize(
    "printed",
    ["", "{}", '{"version": "1", "results": {"elsewhere": [{"type": "t", "line_number": 1}]}}'],
)
def test_an_unknown_report_is_an_error_and_not_silence(data, monkeypatch, printed):
    monkeypatch.setattr(detect_secrets, "capture", lambda *_: printed)
    assert "unknown shape" in run("scanner", data, "detect-secrets").error(3)
    assert not snapshot("out")


def test_a_crash_a_hang_and_a_missing_tool_are_errors():
    with pytest.raises(Incomplete, match="exit code 1: broken"):
        capture(["python", "-c", "exit('broken')"], "", 60)
    with pytest.raises(Incomplete, match="did not finish"):
        capture(["python", "-c", "import time; time.sleep(60)"], "", 0.1)
    with pytest.raises(BadInput, match="run `get it`"):
        capture(["no-such-scanner"], "get it", 1)


def test_neither_paths_nor_their_order_tell_the_label():
    ids = [f"{label}-{n}" for label in ("negative", "positive") for n in range(20)]
    inputs = pl.DataFrame(
        {"case_id": ids, "filename": "a.txt", "text": [str(n) for n in range(40)]}
    )
    with laid_out(inputs) as (folder, cases):
        assert not any("tive" in str(path.relative_to(folder)) for path in folder.rglob("*"))
        assert sorted(cases.values()) == sorted(ids)
        assert {name[:3] for name in list(cases.values())[:20]} == {"neg", "pos"}


@pytest.mark.parametrize(
    "uri", ["a b.c.txt", "a b.c", "file:///tmp/x/a%20b.c.py", "C:\\scan\\a b.c.txt", "./a b.c/.env"]
)
def test_sarif_finds_a_case_by_its_path_and_counts_it_once(data, uri):
    report = sarif("r.sarif", [result(uri), result(uri, "other", 2)])
    assert run("scanner", data, f"sarif:{report}").pick(*COUNTS) == [1, 0, 1, 2]


@pytest.mark.parametrize(
    ("more", "counted"),
    [
        ({"suppressions": [{"kind": "inSource"}]}, 0),
        ({"suppressions": [{"kind": "external", "status": "rejected"}]}, 1),
        ({"suppressions": []}, 1),
        ({"kind": "pass"}, 0),
        ({"baselineState": "absent"}, 0),
        ({"locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}]}, 1),
    ],
)
def test_only_findings_that_stand_count(data, more, counted):
    report = sarif(
        "r.sarif", [result("found.txt", **more)], artifacts=[{"location": {"uri": "found.txt"}}]
    )
    assert run("scanner", data, f"sarif:{report}").pick("tp") == [counted]


def test_a_clean_report_has_no_precision(data):
    done = run("scanner", data, f"sarif:{sarif('r.sarif', [])}")
    assert done.pick("precision", "recall", "f1", "beats_controls") == [None, 0, 0, False]


def test_a_failed_or_foreign_report_is_refused(data):
    for report, words in [
        (sarif("a", None), "did not finish"),
        (sarif("b", [], invocations=[{"executionSuccessful": False}]), "did not finish"),
        (sarif("c", [result("src/main.py")]), "none of its findings is in a case"),
        (write("d", '{"results": []}'), "no SARIF report"),
        (write("e", ""), "holds 0 JSON objects"),
    ]:
        assert words in run("scanner", data, f"sarif:{report}").error()


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"expected": [], "filename": "../x"}, "filename: should be a bare file name"),
        ({"expected": "clean"}, "leave `expected` empty"),
        ({"expected": [], "family": "docker"}, "family: unknown value"),
        ({}, "expected: missing"),
    ],
)
def test_a_bad_fixture_is_refused(more, words):
    data = jsonl("d.jsonl", [{"id": "a", "text": "x"} | more])
    assert words in run("scanner", data, "detect-secrets").error()
