"""Reports made elsewhere, with the quirks of the real tools that write them."""

import pytest

from tests.support.cli import run
from tests.support.files import jsonl, result, sarif, write

COUNTS = ("tp", "fp", "fn", "tn")


@pytest.fixture
def data():
    labels = {"found": ["password"], "a b.c": ["pin"], "100%25": [], "clean": []}
    return jsonl(
        "d.jsonl", [{"id": name, "text": "x", "expected": kinds} for name, kinds in labels.items()]
    )


def scored(data, *results, **run_fields):
    return run("scanner", data, "sarif:" + sarif("r.sarif", results, **run_fields))


@pytest.mark.parametrize(
    "uri",
    [
        "a b.c.txt",
        "a b.c",
        "a%20b.c.txt",
        "/scan/a b.c.txt",
        "file:///tmp/x/a%20b.c.py",
        "C:\\scan\\a b.c.txt",
        "./a b.c/.env",
        "found/a b.c/.github/workflows/ci.yml",
    ],
)
def test_a_case_is_found_by_its_path_and_counted_once(data, uri):
    done = scored(data, result(uri), result(uri, "other", 2))
    assert done.table("grades").filter(outcome="tp")["case_id"].to_list() == ["a b.c"]


def test_an_unencoded_path_is_not_decoded(data):
    assert scored(data, result("100%25.txt")).pick("fp") == [1]


def located(**artifact):
    return {"locations": [{"physicalLocation": {"artifactLocation": artifact}}]}


@pytest.mark.parametrize(
    ("more", "counted"),
    [
        ({"suppressions": [{"kind": "inSource"}], "level": "warning"}, 0),
        ({"suppressions": [{"kind": "external", "status": "rejected"}]}, 1),
        ({"suppressions": []}, 1),
        ({"kind": "pass"}, 0),
        ({"baselineState": "absent"}, 0),
        ({"level": "note"}, 1),
        ({"level": None, "properties": {"severity": None}}, 1),
        (located(index=0), 1),
        (located(uri="found.txt", uriBaseId="%SRCROOT%", index=-1), 1),
    ],
)
def test_findings_that_stand_count_whatever_their_level_or_region(data, more, counted):
    artifacts = [{"location": {"uri": "found.txt"}}]
    assert scored(data, result("found.txt", **more), artifacts=artifacts).pick("tp") == [counted]


def test_a_report_gives_no_secret_and_is_signed_by_its_content(data):
    leak = result("found.txt", message={"text": "HUSH"})
    leak["locations"][0]["physicalLocation"]["region"]["snippet"] = {"text": "HUSH"}
    done = scored(data, leak, tool="gitleaks")
    stored = [done.table(name).write_json() for name in ("predictions", "grades", "breakdown")]
    assert "HUSH" not in "".join([*stored, done.stdout, str(done.metrics)])
    signature = done.metrics["signature"]
    assert scored(data, leak, leak, tool="gitleaks").metrics["signature"] != signature


@pytest.mark.parametrize(
    "invocation",
    [
        {"toolConfigurationNotifications": [{"level": "error"} | located(uri="clean.py")]},
        {"toolExecutionNotifications": [{"message": {"text": "Syntax error at line clean.py:1:"}}]},
    ],
)
def test_a_file_that_a_successful_run_could_not_parse_is_no_pass(data, invocation):
    done = scored(data, invocations=[{"executionSuccessful": True} | invocation])
    assert done.pick("tn", "skipped", "ranked", "youden_j", "youden_j_max") == [
        1,
        1,
        False,
        -0.5,
        0,
    ]


def test_a_clean_report_has_no_precision(data):
    assert scored(data).pick("precision", "recall", "f1", "beats_controls") == [None, 0, 0, False]


def test_a_failed_or_foreign_report_is_refused(data):
    for report, words in [
        (sarif("a", None), "did not finish"),
        (sarif("b", [], invocations=[{"executionSuccessful": False}]), "did not finish"),
        (sarif("c", [result("src/main.py")]), "none of its findings is in a case"),
        (sarif("d", [], tool="zizmor"), "takes no family of these cases"),
        (write("e", '{"results": []}'), "no SARIF report"),
        (write("f", ""), "holds 0 JSON objects"),
    ]:
        assert words in run("scanner", data, f"sarif:{report}").error()


def test_a_package_is_read_from_the_message_and_an_advisory_from_its_alias():
    truths = [
        {"package": "@a/B_c", "advisory": "GHSA-1"},
        {"package": "d", "advisory": "GHSA-2", "aliases": ["CVE-2"]},
    ]
    data = jsonl(
        "d.jsonl", [{"id": "x", "family": "dependencies", "text": "x", "expected": truths}]
    )
    results = [
        result(
            "file:///s/x/go.mod",
            "CVE-1",
            None,
            message={"text": "Package '@a/b-c@1.0' is vulnerable to"},
        ),
        result("x/go.mod", "CVE-2", message={"text": "Package: d\nInstalled Version: 1"}),
    ]
    assert scored(data, *results, rules=[{"id": "CVE-1", "deprecatedIds": ["GHSA-1"]}]).pick(
        "tp"
    ) == [2]


@pytest.mark.parametrize(
    ("tags", "found"),
    [(["external/cwe/cwe-078"], 1), (["CWE-78: OS", "CWE-89: SQL"], 1), (["CWE-7"], 0)],
)
def test_a_cwe_tag_is_a_kind_and_one_finding_earns_one_truth(tags, found):
    data = jsonl(
        "d.jsonl", [{"id": "x", "family": "code", "text": "x", "expected": ["CWE-78", "CWE-89"]}]
    )
    report = sarif(
        "r",
        [result("x.py", "rules.r")],
        "Semgrep OSS",
        [{"id": "rules.r", "properties": {"tags": tags}}],
    )
    done = run("scanner", data, f"sarif:{report}", families__code="{unit: finding, filename: a.py}")
    assert done.pick("tp", "fn") == [found, 2 - found]
