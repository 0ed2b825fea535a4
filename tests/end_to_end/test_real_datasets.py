"""Published figures come out of other people's data, through `run` and through DVC."""

import json
import shutil

import polars as pl
import pytest

from tests.support.cli import arguments, run, secgauge
from tests.support.contests import vote

GITLEAKS = "reports/gitleaks-on-securevibe-secrets.sarif"
BASELINE = "scabench/datasets/curated-2025-08-18/baseline-results"
LABELS = "contest-labels/auditagent.jsonl"
CLASS_COUNTS = ("cases_low", "cases_moderate", "cases_high", "cases_critical")
CONFUSION = ("tp", "fp", "fn", "tn")
MATCHES = ("cases", "exact", "partial", "missed", "false_positives")


def labelled_contests(datasets):
    return sorted(
        {json.loads(line)["contest"] for line in (datasets / LABELS).read_text().splitlines()}
    )


@pytest.mark.parametrize(
    ("name", "counts"),
    [("ghsa", [2326, 171, 1035, 849, 271]), ("almalinux", [120, 20, 30, 50, 20])],
)
def test_advisories(datasets, name, counts):
    done = run("advisory", datasets / f"advisories/{name}.zip", "keywords", format="osv")
    assert done.pick("cases", *CLASS_COUNTS) == counts
    assert (
        not done.table("cases")["description"]
        .str.contains("^(Low|Moderate|Important|Critical):")
        .any()
    )


def test_secrets(datasets):
    data = datasets / "securevibe"
    recorded = run(
        "scanner", data, f"sarif:{datasets / GITLEAKS}", format="securevibe", only="secrets"
    )
    assert recorded.pick(*CONFUSION) == [85, 7, 44, 96]
    assert run("scanner", data, "detect-secrets", format="securevibe").pick(*CONFUSION) == [
        116,
        33,
        13,
        70,
    ]


def test_securevibes_other_fixtures(datasets):
    for family, counts in {
        "dockerfile": [9, 13],
        "actions": [8, 14],
        "dependencies": [18, 13],
    }.items():
        done = run(
            "scanner",
            datasets / "securevibe",
            'mock:{"findings": []}',
            format="securevibe",
            only=family,
        )
        assert done.pick("cases", "fn") == counts
        telling = "(?i)fixture:|dkr-|gha-|malicious|typosquat|vulnerable|patched|clean-"
        assert not done.table("cases")["text"].str.contains(telling).any()
    assert run("scanner", datasets / "securevibe", "zizmor", format="securevibe").pick("cases") == [
        8
    ]


def test_contests(datasets):
    what = ("contest", datasets / "scabench", f"findings:{datasets / BASELINE}")
    offline = run(*what, format="scabench", judge="offline")
    assert offline.pick("clusters", "cases", "answered", "ungraded") == [31, 555, 555, 0]
    assert offline.table("grades")["finding_id"].count() == 1151
    only = ",".join(labelled_contests(datasets))
    labelled = run(*what, format="scabench", judge=f"labels:{datasets / LABELS}", only=only)
    assert labelled.pick(*MATCHES) == [143, 17, 2, 124, 197]


def test_the_same_as_datasets_in_params(datasets, empty):
    shutil.copytree(
        datasets / BASELINE, empty / "data/systems/gpt-5", copy_function=shutil.copyfile
    )
    (empty / "data/systems/gpt-5").chmod(0o755)
    (empty / "data/systems/gitleaks.sarif").symlink_to(datasets / GITLEAKS)
    (empty / "data/systems/labels.jsonl").symlink_to(datasets / LABELS)
    scabench = {"path": str(datasets / "scabench"), "format": "scabench"}
    gpt = {"kind": "findings", "path": "data/systems/gpt-5"}
    judge = {"kind": "labels", "path": "data/systems/labels.jsonl"}
    with empty.params() as params:
        params["advisory"]["datasets"] = {
            "ghsa": {"path": str(datasets / "advisories/ghsa.zip"), "format": "osv"}
        }
        params["advisory"]["systems"] = {"keywords": {"kind": "keywords"}}
        params["scanner"]["datasets"] = {
            "sv": {
                "path": str(datasets / "securevibe"),
                "format": "securevibe",
                "only": ["secrets"],
            }
        }
        params["scanner"]["gates"] = []
        params["scanner"]["systems"] = {
            "detect-secrets": {"kind": "detect-secrets", "version": "1.5.0"},
            "gitleaks": {"kind": "sarif", "path": "data/systems/gitleaks.sarif"},
        }
        params["contest"]["datasets"] = {
            "all": scabench,
            "nine": scabench | {"only": labelled_contests(datasets)},
        }
        params["contest"]["baseline"] = None
        params["contest"]["systems"] = {
            "offline": gpt | {"datasets": ["all"]},
            "labelled": gpt | {"datasets": ["nine"], "judge": judge},
        }
    empty.repro()

    def pick(name, *keys):
        return [empty.metrics(name)[key] for key in keys]

    breakdown = pl.read_parquet(empty / "data/out/grades/advisory/ghsa/keywords/breakdown.parquet")
    assert [breakdown.filter(metric=key)["value"].item() for key in CLASS_COUNTS] == [
        171,
        1035,
        849,
        271,
    ]
    assert pick("advisory/ghsa/keywords", "cases") == [2326]
    assert pick("scanner/sv/gitleaks", *CONFUSION) == [85, 7, 44, 96]
    assert pick("scanner/sv/detect-secrets", *CONFUSION) == [116, 33, 13, 70]
    assert pick("contest/all/offline", "clusters", "answered") == [31, 555]
    assert pick("contest/nine/labelled", *MATCHES) == [143, 17, 2, 124, 197]


def test_the_shortlist_costs_a_fifth_and_keeps_the_labelled_matches(datasets, server):
    what = ("contest", datasets / "scabench", f"findings:{datasets / BASELINE}")
    judged = {"format": "scabench", "judge": "openai:m", "base_url": server.url}
    server.reply = lambda call: vote()

    def paid(**settings):
        assert run(*what, **judged, **settings).pick("ungraded") == [0]
        calls = server.take()
        return len(calls), sum(len(call.prompt) for call in calls)

    calls, text = paid()
    assert calls <= 1110
    # Three of five votes decide, and two are stored.
    assert paid(iterations=5) == (calls // 2, text // 2)
    # One vote on every batch is half of what the seed asks.
    every_call, every_text = paid(shortlist="null", iterations=1, revision="other")
    assert 2 * every_call == 5524
    print(f"{calls} calls, with {text / (2 * every_text):.1%} of the text")
    assert text / (2 * every_text) <= 0.2
    server.reply = lambda call: vote(("F1", "exact"))
    most_calls, _ = paid(revision="generous")
    print(f"{most_calls} calls if every batch has a match")
    assert calls < most_calls <= 5524 / 4
    for name in ("auditagent", "model-labelled"):
        labels = datasets / f"contest-labels/{name}.jsonl"
        done = secgauge(
            "calibrate", *arguments(*what, format="scabench"), "--labels", labels, "--json"
        )
        assert json.loads(done.stdout)["shortlist_recall"] >= 0.98
