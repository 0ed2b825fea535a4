import json
import random

import polars as pl
import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

from secgauge.tracks.advisory import truth
from secgauge.tracks.advisory.cases import Advisory, stated_rating
from tests.support.cli import ask, run
from tests.support.files import CLASSES, advisories, advisory, jsonl
from tests.support.server import chat, triage


def answering(records, **answer):
    return run("advisory", jsonl("d.jsonl", records), f"mock:{json.dumps(answer)}")


def test_metrics_agree_with_scikit_learn_and_with_arithmetic(server):
    rng = random.Random(0)
    true = [n % 4 for n in range(60)]
    given = [rng.choice([0, 1, 2, 3, None]) for _ in true]
    words = dict(enumerate(CLASSES)) | {None: "dire"}
    server.reply = lambda call: chat(triage(call, severity=words[given[call.case]]))
    metrics = ask(server, advisories(60)).metrics

    pairs = list(zip(true, given, strict=True))
    valid = [(t, g) for t, g in pairs if g is not None]
    cost = sum(3 * (t - g) if g < t else g - t for t, g in valid)
    cost += sum(max(3 * t, 3 - t) for t, g in pairs if g is None)
    labels = {"y_true": true, "y_pred": [-1 if g is None else g for g in given], "labels": range(4)}
    precision, recall, _, _ = precision_recall_fscore_support(**labels)
    expected = {
        "triage_cost": cost / 60,
        "severity_accuracy": sum(t == g for t, g in valid) / 60,
        "under_triage_rate": sum(t > (g or 0) for t, g in pairs) / 60,
        "over_triage_rate": sum(t < (3 if g is None else g) for t, g in pairs) / 60,
        "missed_criticals": sum(t == 3 != g for t, g in pairs),
        "high_as_low": pairs.count((2, 0)),
        "unparsable": 60 - len(valid),
        "answered": len(valid),
        "package_accuracy": 1,
        "macro_f1": f1_score(**labels, average="macro"),
        **{f"precision_{name}": value for name, value in zip(CLASSES, precision, strict=True)},
        **{f"recall_{name}": value for name, value in zip(CLASSES, recall, strict=True)},
    }
    assert {key: metrics[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_controls_stand_in_the_table_and_a_perfect_system_beats_them(server):
    done = ask(server, advisories(12))
    assert done.pick("triage_cost", "beats_controls", "ranked") == [0, True, True]
    rows = {
        row[2].strip(): row[3].strip()
        for row in (line.split("|") for line in done.stdout.split("\n")[6:11])
    }
    assert rows == {
        "openai": "0.000",
        "perfect": "0.000",
        "cheapest": "1.500",
        "always-alert": "1.500",
        "majority": "4.500",
    }


def test_a_constant_answer_does_not_beat_the_controls():
    done = answering(map(advisory, range(12)), severity="high")
    assert done.pick("beats_controls", "ranked", "marks") == [False, False, "mock"]
    assert "No better than a control: mock" in done.stdout


def test_unlabelled_cases_stay_out_of_their_metric():
    records = [advisory(0), advisory(1, action=None, severity=None, package=None)]
    done = answering(records, package="pkg0", severity="low", action="patch")
    keys = ("cases", "package_accuracy", "severity_accuracy", "action_accuracy", "triage_cost")
    assert done.pick(*keys) == [2, 1, 1, 1, 0]
    assert answering(records[1:], severity="low").pick(*keys) == [1, None, None, None, None]


def test_three_classes_count_high_as_critical(server):
    done = ask(server, advisories(8), classes="low,moderate,critical")
    assert done.pick("cases_critical", "severity_accuracy") == [4, 1]
    assert "one of low, moderate, critical" in server.calls[0].prompt


def test_costs_and_words_are_settings():
    data = jsonl("d.jsonl", [advisory(0, severity="P1"), advisory(1, severity="Medium")])
    system = 'mock:{"severity": "Important"}'
    done = run("advisory", data, system, words__p1="critical", costs__under=10, costs__over=2)
    assert done.pick("triage_cost") == [6]


@pytest.mark.parametrize(
    ("ecosystem", "affected", "answer", "right", "near"),
    [
        ("PyPI", "pyyaml", "PyYAML", True, False),
        ("PyPI", "zope.interface", "Zope_Interface", True, False),
        ("crates.io", "serde_json", "serde-json", True, False),
        ("NuGet", "mongodb.driver", "MongoDB.Driver", True, False),
        (None, "lodash", " Lodash ", True, False),
        ("npm", "JSONStream", "jsonstream", False, True),
        ("AlmaLinux", "libxml2", "libxml", False, True),
        ("Maven", "org.x:x-core", "x-core", False, True),
        ("npm", ["aaa", "bbb"], "bbb", True, False),
        ("npm", ["aaa", "bbb"], ["bbb", "aaa"], True, False),
        ("npm", ["aaa", "bbb"], "aaa, ccc", False, False),
        ("npm", "aaa", "", False, False),
        ("npm", "aaa", {"name": "aaa"}, False, False),
    ],
)
def test_package_names_compare_by_their_ecosystems_rule(ecosystem, affected, answer, right, near):
    done = answering(
        [advisory(0, package=affected, ecosystem=ecosystem)], package=answer, severity="low"
    )
    assert done.pick("package_accuracy", "package_near_miss") == [right, near]


def test_wrong_answers_are_sorted_into_failure_modes_and_slices():
    filler = "Background. " * 100
    records = [
        advisory(
            2, description="Severity: Important. In pkg2.", ecosystem="npm", published="2021-02-03"
        ),
        advisory(5, description=f"{filler} Fixed in 2.0.0. {filler}", fixed="2.0.0", action=None),
        advisory(9, description=f"Fixed in 2.0.0. {filler * 2} 12.0.0", fixed="2.0.0", action=None),
    ]
    done = answering(records, package="pkg2", severity="moderate", action="patch")
    assert done.table("grades")["failure_modes"].to_list() == [
        ["vendor_wording"],
        ["buried_fix"],
        [],
    ]
    slices = (
        done.table("breakdown")
        .filter(metric="triage_cost")
        .select("slice", "group", "cases", "value")
    )
    assert {
        ("all", "all", 3, 1),
        ("ecosystem", "npm", 1, 3),
        ("year", "2021", 1, 3),
        ("length", "long", 2, 0),
        ("package_in_text", "true", 1, 3),
        ("fix_in_text", "true", 2, 0),
        ("severity_in_text", "false", 2, 0),
    } <= set(slices.rows())


@pytest.mark.parametrize(
    ("fixed", "installed", "ecosystem", "action"),
    [
        (["1.2.3"], None, None, "patch"),
        (["1.10"], None, None, "minor"),
        (["v2.0.0-rc.1"], None, None, "major"),
        (["1.2.3", "2.0.0"], None, None, None),
        (["1" * 40], None, None, None),
        ([], "1.0", None, None),
        (["1.9.4", "1.10.2", "2.0.1"], "1.10.0", "npm", "patch"),
        (["1.9.4", "2.0.1"], "1.10.0", "npm", "major"),
        (["1.9.4"], "1.9.4", "npm", None),
        (["2.0", "3.0"], "2.0rc1", "PyPI", "patch"),
        (["1:1.0.2o-4.el8"], "1:1.0.2o-3.el8", "AlmaLinux", "patch"),
        (["1.2.3.5", "1.3.0.0"], "1.2.3.4", None, "patch"),
        (["5.1.0.Final"], "5.0.9.Final", "Maven", "minor"),
        *(
            (["3.1-2+deb12u10", "4.0-1"], "3.1-2+deb12u9", name, "patch")
            for name in ("Debian:12", "debian 12", "deb", "Ubuntu:Pro:22.04:LTS", None)
        ),
        *(
            (["3.1.0-r10", "4.0.0-r0"], "3.1.0-r9", name, "patch")
            for name in ("Alpine:v3.19", "alpine-3.19", "Wolfi", "apk")
        ),
        *(
            (["3.1.0.post1", "4.0"], "3.1.0", name, "patch")
            for name in ("pip", " Python ", "pkg:pypi")
        ),
        (["3.1-10.el9", "4.0-1.el9"], "3.1-9.el9", "Red Hat Enterprise Linux 9", "patch"),
        (["2.4.6-p10", "2.5.0"], "2.4.6", "composer", "patch"),
        (["2.4.6.10", "2.5.0"], "2.4.6.9", "Packagist", "patch"),
        (["2!3.1"], "2!3.0", "PyPI", "minor"),
        (["0"], None, None, None),
        (["4e7d0df9093"], None, "PyPI", None),
        (["999.0.0"], "1.0.0", "npm", None),
        (["0.0.0-20230102030405-abcdef123456"], None, "Go", None),
        (["v8.0.0-20230102030405-abcdef123456+incompatible"], None, None, None),
        (["0.0.0-20230102030405-abcdef123456", "1.4.0"], None, "Go", "minor"),
        (["1.2.4-0.20230102030405-abcdef123456", "2.0.0"], None, "Go", None),
        (["1.2.4-0.20230102030405-abcdef123456", "2.0.0"], "1.2.3", "Go", None),
        (["0.7.1-0"], None, "cargo", None),
        (["0.7.1-0"], None, "Debian", "patch"),
    ],
)
def test_the_action_follows_from_the_versions(fixed, installed, ecosystem, action):
    assert truth.action(fixed, installed, ecosystem) == action


def test_a_package_name_follows_its_ecosystem_however_that_is_spelt():
    row = Advisory("A", "text", [("Tar_Foo", "pip")], None, None, []).row()
    assert row["packages"] == [{"name": "Tar_Foo", "ecosystem": "PyPI"}]
    assert row["ecosystem"] == "pip"


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("**severity:** medium", "medium"),
        ("rated this update as important.", "important"),
        ("a high-severity flaw", "high"),
        ("important: kernel update", "important"),
        ("it is important to upgrade; high cpu use", None),
    ],
)
def test_a_stated_rating_is_told_from_ordinary_words(text, word):
    assert stated_rating(text) == word


def test_keywords_reads_a_plain_advisory():
    text = "SQL injection in frobnicate before 2.1.0 lets a user read any table."
    done = run("advisory", jsonl("d.jsonl", [advisory(0, description=text)]), "keywords")
    answer = done.table("predictions").select("packages", "severity", "action").row(0)
    assert answer == (["frobnicate"], "high", "minor")


def test_a_model_sees_the_text_as_typed_and_nothing_of_the_truth(server):
    text = "{{ 7 * 7 }} {% raw %} <b>"
    record = advisory(
        0, id="ID-1", description=text, package="hidden", fixed="9.9.9", installed="1.0"
    )
    ask(server, jsonl("d.jsonl", [record]))
    (call,) = server.calls
    assert text in call.prompt
    assert "version 1.0" in call.prompt
    assert not any(word in json.dumps(call.body) for word in ("ID-1", "hidden", "9.9.9"))


def test_repeats_are_asked_apart_and_unstable_cases_are_counted(server):
    def reply(call):
        third = call.case == 3 and sum(each.case == 3 for each in server.calls) == 3
        return chat(triage(call, **({"severity": "low"} if third else {})))

    server.reply = reply
    done = ask(server, advisories(4), repeats=3, concurrency=1)
    assert len(server.calls) == 12
    keys = ("cases", "clusters", "answered", "unstable", "missed_criticals", "triage_cost")
    assert done.pick(*keys) == [4, 4, 4, 1, 1, 9 / 12]
    assert set(done.table("grades").filter(pl.col("unstable"))["case_id"]) == {"a003"}
