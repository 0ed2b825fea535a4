"""Reports made elsewhere, with the quirks of the real tools that write them."""

import json

import pytest

from secgauge.findings.audits import parse_report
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
        ({"kind": "informational"}, 0),
        ({"kind": "review"}, 1),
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


CODE = {"families__code": "{unit: finding, filename: a.py}"}


def graded(expected, results, driver=None, extensions=None, family="code", settings=None, **fields):
    """Score a report on the case `x`, beside a clean case `y`."""
    labels = {"x": expected, "y": []}
    cases = [{"id": k, "family": family, "text": k, "expected": v} for k, v in labels.items()]
    tool = {"driver": {"name": "tool"} | (driver or {}), "extensions": extensions}
    report = write("r.sarif", json.dumps({"runs": [{"tool": tool, "results": results} | fields]}))
    return run("scanner", jsonl("d.jsonl", cases), f"sarif:{report}", **CODE, **(settings or {}))


def rules(**fields):
    return {"rules": [{"id": "rule"} | fields]}


def related(*kinds, **target):
    return rules(relationships=[{"target": target, "kinds": kinds}])


XSS = rules(properties={"tags": ["external/cwe/cwe-079"]})
SQL = rules(properties={"tags": ["CWE-89"]})
TAXONOMIES = [{"name": "CWE", "guid": "AB", "taxa": [{"id": "20"}, {"id": "79", "guid": "CD"}]}]


@pytest.mark.parametrize(
    ("more", "layout"),
    [
        ({}, {"extensions": [XSS]}),
        (
            {"ruleId": None, "rule": {"index": 0, "toolComponent": {"index": 1}}},
            {"driver": SQL, "extensions": [SQL, XSS]},
        ),
        (
            {"rule": {"id": "rule", "toolComponent": {"name": "pack"}}},
            {"driver": SQL, "extensions": [XSS | {"name": "pack"}]},
        ),
        ({"ruleIndex": 0}, {"driver": {"rules": [{"id": "other"}, *XSS["rules"]]}}),
        ({"ruleId": "rule/part"}, {"driver": XSS}),
        ({"ruleId": "CWE-0079"}, {}),
        ({}, {"driver": rules(properties={"cwe": ["CWE-79"]})}),
        ({}, {"driver": rules(properties={"CWE": 79})}),
        ({"properties": {"cwe": "CWE-79 Cross-site scripting"}}, {}),
        ({"properties": {"tags": ["CWE:79"]}}, {}),
        ({}, {"driver": related("relevant", id="CWE-79")}),
        ({}, {"driver": related("superset", id="79", toolComponent={"name": "CWE"})}),
        (
            {},
            {"driver": related(guid="cd", toolComponent={"guid": "ab"}), "taxonomies": TAXONOMIES},
        ),
        ({"taxa": [{"index": 1, "toolComponent": {"index": 0}}]}, {"taxonomies": TAXONOMIES}),
        (
            {"message": None, "kind": None, "taxa": None, "ruleIndex": None},
            {"driver": XSS, "invocations": None, "artifacts": None},
        ),
    ],
)
def test_a_cwe_is_read_wherever_a_tool_puts_it(more, layout):
    assert graded(["CWE-79"], [result("x.py") | more], **layout).pick("tp", "fp") == [1, 0]


@pytest.mark.parametrize(
    "driver", [related("disjoint", id="CWE-79"), related(id="79", toolComponent={"name": "OWASP"})]
)
def test_a_relationship_that_is_no_weakness_of_the_rule_earns_nothing(driver):
    driver = {"rules": [SQL["rules"][0] | driver["rules"][0]]}
    assert graded(["CWE-79"], [result("x.py")], driver).pick("tp", "fn") == [0, 1]


@pytest.mark.parametrize(
    ("label", "driver", "settings"),
    [
        ("cwe_079", XSS, {}),
        ("CWE 79: Cross-site scripting", XSS, {}),
        ("CWE-79", {}, {"rules": "{tool: {rule: CWE-079}}"}),
        ("xss", XSS, {"rules": "{tool: {cwe-0079: xss}}"}),
    ],
)
def test_spellings_of_a_cwe_are_one_kind(label, driver, settings):
    done = graded([label], [result("x.py"), result("y.py")], driver, settings=settings)
    assert done.pick("tp", "fp") == [1, 1]


def test_a_cwe_in_the_scope_makes_a_false_alarm():
    done = graded(["CWE-89"], [result("y.py")], XSS, settings={"scope": "CWE-079"})
    assert done.pick("fp", "fn") == [1, 1]


@pytest.mark.parametrize(
    ("rule_id", "message", "fields", "artifact"),
    [
        ("CVE-2099-1111-lib", "The path a.jar reports lib at version 1", {}, {}),
        (
            "ELSA-1-lib",
            "",
            {"help": {"text": "Vulnerability ELSA-1\nSeverity: low\nPackage: lib"}},
            {},
        ),
        ("GO-2099-1", "", {"properties": {"tags": ["CVE-2099-1111"]}}, {}),
        ("CVE-2099-1111", "", {}, {"properties": {"id1": "pkg:maven/org.a/lib@1"}}),
        (
            "SNYK-JAVA-A-1",
            "This file introduces a vulnerable org.a:lib package with a low severity",
            {"fullDescription": {"text": "(CVE-2099-1111) org.a:lib@1"}},
            {},
        ),
    ],
)
def test_a_dependency_scanner_earns_its_hit_and_its_false_alarm(rule_id, message, fields, artifact):
    truth = {"package": "org.a:lib", "advisory": "CVE-2099-1111", "aliases": ["ELSA-1"], "line": 9}
    results = [result(f"{case}/pom.xml", rule_id, message={"text": message}) for case in "xy"]
    for each in results:
        each["locations"][0]["physicalLocation"]["artifactLocation"]["index"] = 0
    driver = rules(id=rule_id, **fields)
    done = graded([truth], results, driver, family="dependencies", artifacts=[artifact])
    assert done.pick("tp", "fp", "fn") == [1, 1, 0]


@pytest.mark.parametrize(
    ("rule", "message"),
    [("CVE-2099-2222", ""), ("CVE-2099-1111", "Package: org.b:lib\nInstalled Version: 1")],
)
def test_another_advisory_or_package_is_a_miss(rule, message):
    truth = {"package": "org.a:lib", "advisory": "CVE-2099-1111"}
    done = graded([truth], [result("x/a", rule, message={"text": message})], family="dependencies")
    assert done.pick("tp", "fn") == [0, 1]


def test_each_location_of_a_result_is_a_finding():
    places = [result(uri, line=n)["locations"][0] for uri, n in [("x", 1), ("x", 9), ("y", 1)]]
    truths = [{"kind": "rule", "line": line} for line in (1, 9)]
    assert graded(truths, [result("", locations=places)]).pick("tp", "fp") == [2, 1]


@pytest.mark.parametrize(
    "place",
    [
        located(uri="a.py", uriBaseId="SRC"),
        located(index=0),
        located(uri="file:///x/a.py", uriBaseId="OTHER"),
        located(uri="../x/b.py", uriBaseId="OTHER"),
        located(uri="x/b.py", uriBaseId="LOOP"),
        {"locations": [], "analysisTarget": {"uri": "x.py"}},
    ],
)
def test_a_path_follows_its_base_ids(place):
    bases = {
        "SRC": {"uri": "src/", "uriBaseId": "ROOT"},
        "ROOT": {"uri": "file:///scan/x"},
        "OTHER": {"uri": "file:///scan/y/"},
        "LOOP": {"uri": "loop/", "uriBaseId": "LOOP"},
    }
    artifacts = [{"location": {"uri": "a.py", "uriBaseId": "SRC"}}]
    done = graded(["rule"], [result("", **place)], originalUriBaseIds=bases, artifacts=artifacts)
    assert done.pick("tp", "fp") == [1, 0]


def test_a_cases_own_file_is_not_taken_for_another_case():
    cases = [
        {"id": "cloud", "filename": "config.yml", "text": "x", "expected": ["key"]},
        {"id": "config", "text": "y", "expected": []},
    ]
    assert scored(jsonl("d.jsonl", cases), result("cloud/config.yml")).pick("tp", "fp") == [1, 0]


def failed(*notes, successful=False):
    errors = [{"level": "error", "message": {"text": "it broke"}} | note for note in notes]
    return [{"executionSuccessful": successful, "toolConfigurationNotifications": errors}]


@pytest.mark.parametrize(
    ("note", "results", "counts"),
    [
        (located(uri="y.py"), [result("x.py")], [1, 1]),
        (located(uri="y.py"), [], [0, 1]),
        ({"descriptor": {"id": "spotbugs-missing-classes"}}, [result("x.py")], [1, 0]),
    ],
)
def test_a_run_that_failed_in_part_keeps_the_rest(note, results, counts):
    assert graded(["rule"], results, invocations=failed(note)).pick("tp", "skipped") == counts


@pytest.mark.parametrize(
    ("invocations", "results"),
    [
        (failed({}), [result("x.py")]),
        (failed({}, located(uri="y.py")), [result("x.py")]),
        (failed({}, successful=True), []),
        (failed(located(uri="rules.yml")), []),
        (failed(located(uri="x.py"), located(uri="y.py")), []),
    ],
)
def test_a_run_that_failed_wholly_is_refused_in_the_tools_words(invocations, results):
    assert "it broke" in graded(["rule"], results, invocations=invocations).error()


@pytest.mark.parametrize(("label", "driver"), [("CWE-79", {}), ("xss", XSS)])
def test_a_report_in_other_words_than_the_labels_is_refused(label, driver):
    error = graded([label], [result("x.py")], driver).error()
    assert "none of its findings can match a label" in error
    assert f"{{tool: {{'rule': {label.lower()}}}}}" in error


@pytest.mark.parametrize(
    ("label", "found", "layout"),
    [
        ("rule", result("y.py"), {}),
        ("CWE-79", result("x.py"), {"driver": SQL}),
        ("xss", result("x.py"), {"driver": rules(id="xss")}),
        ("xss", result("x.py"), {"settings": {"rules": "{tool: {other: xss}}"}}),
        ("root-user", result("x/Dockerfile", "sudo"), {"family": "dockerfile"}),
    ],
)
def test_a_tool_that_only_missed_or_raised_false_alarms_is_scored(label, found, layout):
    assert graded([label], [found], **layout).pick("f1", "fn") == [0, 1]


@pytest.mark.parametrize(
    ("message", "description"),
    [
        ({"id": "own", "arguments": ["{1}", "b"]}, "{1} in {b}"),
        ({"id": "shared"}, "Shared"),
        ({"text": "Bad {0}", "arguments": ["call"]}, "Bad call"),
        ({"text": "${{ x }} {0}"}, "${{ x }} {0}"),
        ({"text": "${{ x }}", "arguments": ["x"]}, "${{ x }}"),
    ],
)
def test_an_audit_gets_its_message_and_keeps_its_id(message, description):
    pack = rules(
        shortDescription={"text": "Title"},
        messageStrings={"own": {"text": "{0} in {{{1}}}"}},
        properties={"security-severity": 9.5},
    ) | {"globalMessageStrings": {"shared": {"text": "Shared"}}}
    places = [*located(uri="A.sol", uriBaseId="SRC")["locations"], *result("B.sol")["locations"]]
    scan = {
        "tool": {"driver": {"name": "tool"}, "extensions": [pack]},
        "results": [result("", message=message, locations=places)],
        "originalUriBaseIds": {"SRC": {"uri": "file:///src/"}},
    }
    (found,) = parse_report(json.dumps({"runs": [scan]}), "r").findings
    assert (found.id, found.title, found.severity) == ("rule@A.sol:0", "Title", "critical")
    assert found.description == description
