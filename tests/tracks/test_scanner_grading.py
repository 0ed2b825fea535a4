import json
import random

import pytest
from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support

from tests.support.cli import run
from tests.support.files import ROOT, jsonl, result, sarif, snapshot, write
from tests.support.server import chat

COUNTS = ("tp", "fp", "fn", "duplicates", "out_of_scope")


def case(name, *expected, family="dockerfile", text="x"):
    return {"id": name, "family": family, "text": text, "expected": expected}


def at(kind, line):
    return {"kind": kind, "line": line}


def scored(cases, results, tool="tool", **settings):
    return run("scanner", jsonl("d.jsonl", cases), "sarif:" + sarif("r", results, tool), **settings)


def test_per_case_metrics_agree_with_scikit_learn():
    rng = random.Random(0)
    true, flagged = ([rng.random() < share for _ in range(80)] for share in (0.4, 0.6))
    cases = [case(f"c{n}", *["key"] * label, family="secrets") for n, label in enumerate(true)]
    done = scored(cases, [result(f"c{n}.txt") for n in range(80) if flagged[n]])
    expected = [*precision_recall_fscore_support(true, flagged, average="binary")[:3]]
    expected.append(balanced_accuracy_score(true, flagged, adjusted=True))
    names = ("precision", "recall", "f1", "youden_j")
    assert done.pick(*names) == pytest.approx(expected, abs=1e-6)
    for name in names:
        assert done.pick(f"{name}_ci_low") < done.pick(name) < done.pick(f"{name}_ci_high")
    by_kind = set(done.table("breakdown").filter(slice="kind")["metric"])
    assert "recall" in by_kind
    assert not by_kind & {"precision", "f1", "youden_j", "tn"}


@pytest.mark.parametrize(
    ("truths", "results", "counts"),
    [
        ([at("sudo", 10)], [("sudo", 12)], [1, 0, 0, 0, 0]),
        ([at("sudo", 10)], [("sudo", 13)], [0, 1, 1, 0, 0]),
        ([at("sudo", 10)], [("sudo", 1, 8)], [1, 0, 0, 0, 0]),
        ([at("sudo", 10)], [("sudo", None)], [1, 0, 0, 0, 0]),
        (["root-user"], [("root-user", 1)], [1, 0, 0, 0, 0]),
        ([at("sudo", 10)], [("root-user", 10)], [0, 1, 1, 0, 0]),
        ([at("sudo", 10), at("sudo", 11)], [("sudo", 10)], [1, 0, 1, 0, 0]),
        ([at("sudo", 10)], [("sudo", 10), ("sudo", 11)], [1, 0, 0, 1, 0]),
        # Taking the first fit for each truth would leave the second without one.
        ([at("sudo", 11), at("sudo", 8)], [("sudo", 10), ("sudo", 13)], [2, 0, 0, 0, 0]),
        ([], [("healthcheck", 1)], [0, 0, 0, 0, 1]),
    ],
)
def test_findings_match_one_to_one_within_the_tolerance(truths, results, counts):
    done = scored([case("a", *truths)], [result("a", *each) for each in results], scope="root-user")
    assert done.pick(*COUNTS) == counts
    assert done.pick("tn", "youden_j") == [None, None]


def test_findings_out_of_scope_are_listed_and_a_sample_keeps_the_scope():
    cases = [case("a", "sudo"), case("b")]
    results = [result("b", "CKV2_DOCKER_1"), result("b", "CKV_DOCKER_2")]
    done = scored(cases, results, "Checkov")
    assert done.pick(*COUNTS) == [0, 1, 1, 0, 1]
    assert "| sarif  | CKV_DOCKER_2 | 1 " in done.stdout
    by_kind = done.table("breakdown").filter(slice="kind", metric="precision")
    assert by_kind.select("group", "value", "cases").rows() == [("sudo", 0, 2)]
    assert scored(cases, results, "Checkov", exclude=write("skip", "a")).pick("fp") == [1]


def test_a_users_rule_map_wins_and_leaves_the_controls_alone():
    rules = '{checkov: {CKV2_DOCKER_1: []}, "*": {"MY-*": "root-user, sudo", "s*": other}}'
    done = scored(
        [case("a", "sudo")],
        [result("a", "CKV2_DOCKER_1"), result("a", "MY-7")],
        "Checkov",
        rules=rules,
    )
    assert done.pick(*COUNTS) == [1, 0, 0, 0, 1]
    assert "| perfect      | 1.000" in done.stdout


def test_a_dependency_needs_its_package_and_its_advisory():
    def hit(name, package, advisory):
        return result(name, advisory, message={"text": f"Package '{package}@1' is vulnerable"})

    truth = {"package": "p", "advisory": "A-1"}
    cases = [case("old", truth, family="dependencies"), case("patched", family="dependencies")]
    results = [hit("old", "q", "A-1"), hit("old", "p", "A-2"), hit("patched", "p", "A-1")]
    assert scored(cases, results).pick(*COUNTS) == [0, 1, 1, 0, 2]


def test_units_are_never_pooled_and_a_scanner_gets_only_its_families(server):
    cases = [
        case("s", "key", family="secrets"),
        case("d", "sudo"),
        case("w", "x", family="actions"),
    ]
    assert (
        "choose with `only`"
        in run("scanner", jsonl("d.jsonl", cases), "openai:m", base_url=server.url).error()
    )
    assert not server.calls
    assert scored(cases, [], "gitleaks").pick("cases", "tn") == [1, 0]
    done = scored(cases, [result("d", "sudo")], only="dockerfile,actions", tuned_tool="Mine")
    by_family = done.table("breakdown").filter(slice="family", metric="f1")
    assert by_family.select("group", "value").rows() == [("actions", 0), ("dockerfile", 1)]
    assert "Mine was tuned on these cases" in done.stdout


@pytest.mark.parametrize("family", ["secrets", "dependencies", "dockerfile", "actions"])
def test_the_perfect_control_is_perfect_on_each_starter_family(family):
    metrics = json.loads((ROOT / f"metrics/scanner/{family}/control.perfect.json").read_text())
    assert (metrics["f1"], metrics["fp"], metrics["fn"]) == (1, 0, 0)
    assert metrics["cases"] >= (200 if family == "secrets" else 20)


def test_a_model_is_scored_like_a_scanner_and_its_words_reach_no_report(server):
    def reply(call):
        if "BROKEN" in call.prompt:
            return chat('{"findings": "none"}')
        found = [
            {"kind": "Sudo", "line": 2},
            {"kind": "HUSH", "package": "HUSH", "advisory": "HUSH"},
        ]
        return chat(json.dumps({"findings": found}))

    server.reply = reply
    cases = [
        case("ID-1", at("sudo", 2), text="FROM a\nRUN sudo b\n"),
        case("ID-2", "sudo", text="BROKEN"),
    ]
    done = run("scanner", jsonl("d.jsonl", cases), "openai:m", base_url=server.url, concurrency=1)
    assert done.pick(*COUNTS, "unparsable", "recall_max") == [1, 1, 1, 0, 1, 1, 1]
    assert "2: RUN sudo b\n</file>" in server.calls[0].prompt
    assert "ID-1" not in server.calls[0].prompt
    assert "hush" not in (done.stdout + done.table("grades").write_json()).lower()
    replayed = run("scanner", "d.jsonl", "recorded:out/responses.jsonl")
    assert replayed.pick(*COUNTS) == [1, 1, 1, 0, 1]
    assert "responses.jsonl" in {path.name for path in snapshot("out")}


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"expected": [], "filename": "../x"}, "filename: should be a bare file name"),
        ({"expected": "Clean"}, "leave `expected` empty"),
        ({"expected": [], "family": "docker"}, "did you mean 'dockerfile'?"),
        ({"expected": [{"line": 1}]}, "expected.0: kind: missing"),
        ({}, "expected: missing"),
    ],
)
def test_a_bad_fixture_is_refused(more, words):
    data = jsonl("d.jsonl", [{"id": "a", "text": "x"} | more])
    assert words in run("scanner", data, "detect-secrets").error()
