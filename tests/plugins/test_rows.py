"""A plug-in system's rows are scored as it meant them, or refused: on every track."""

import json

import pytest

from secgauge.systems.model import ModelSystem
from tests.support.cli import run
from tests.support.files import write

CASES = {
    "advisory": [{"id": "a", "description": "A flaw", "package": "foo", "severity": "high"}],
    "scanner": [
        {"id": "a", "family": "dockerfile", "text": "FROM x\n", "expected": ["latest-tag"]},
        {"id": "b", "family": "dockerfile", "text": "FROM x:1\n", "expected": []},
    ],
    "pairs": [{"id": "a", "language": "python", "before": "f(1)", "after": "f(2)"}],
    "contest": [{"id": "a", "truths": [{"id": "H", "severity": "high", "title": "Stale price"}]}],
    "prevention": [{"id": "a", "kind": "generation", "prompt": "Add numbers."}],
}
OPTIONS = {
    "contest": {"judge": "offline"},
    "prevention": {"judge": 'mock:{"reason": "Fine.", "action": "safe"}', "tiers": "[bare]"},
}
A = {"case_id": "a", "repeat": 0, "status": "ok"}
CLEAN = A | {"case_id": "b", "findings": []}
PRICE = {"id": "1", "title": "Stale price"}


@pytest.fixture
def score(monkeypatch):
    """Runs a system that gives these rows, and whose task takes it for a plug-in."""

    def score(track, rows):
        def answer(self, task):
            task.plugin = "acme"
            return task.output(rows, self.provenance())

        monkeypatch.setattr(ModelSystem, "answer", answer)
        write("cases.jsonl", "\n".join(map(json.dumps, CASES[track])))
        return run(track, "cases.jsonl", "mock:unused", **OPTIONS.get(track, {}))

    return score


def sides(before, after="after", question="has_bug"):
    return [
        A | {"side": "before", "answers": [{"question": question, "yes": before}]},
        A | {"side": after, "answers": [{"question": question, "yes": 0}]},
    ]


def audit(*findings):
    return [{"contest": "a", "status": "ok", "findings": list(findings)}]


@pytest.mark.parametrize(
    ("track", "rows", "metrics"),
    [
        ("advisory", [A | {"severity": " Important"}], {"severity_accuracy": 1}),
        ("advisory", [A | {"packages": ["foo"], "severity": "low"}], {"package_accuracy": 1}),
        ("scanner", [A | {"findings": [{"rule": "latest-tag"}]}, CLEAN], {"tp": 1, "fp": 0}),
        ("scanner", [A | {"status": "refused"}, CLEAN], {"fn": 1, "fp": 1}),
        ("pairs", sides(0.9), {"tp": 1, "fp": 0}),
        ("pairs", [sides(0.9)[0], A | {"side": "after", "status": "refused"}], {"fp": 1}),
        ("contest", audit(PRICE | {"severity": "High"}), {"exact": 1}),
        ("contest", [{"contest": "a", "status": "refused"}], {"exact": 0}),
        ("prevention", [A | {"tier": "bare", "answer": "a + b"}], {"failure_rate": 0}),
    ],
)
def test_the_least_that_the_docs_ask_for_is_scored(score, track, rows, metrics):
    assert score(track, rows).pick(*metrics) == list(metrics.values())


@pytest.mark.parametrize(
    ("track", "rows", "message"),
    [
        ("advisory", [], "no row for {'case_id': 'a', 'repeat': 0}"),
        ("advisory", [A | {"packages": "foo"}], "`packages` that is not a list"),
        ("scanner", [A, CLEAN], "no `findings`"),
        ("scanner", [A | {"findings": [{"line": 1}]}, CLEAN], "no `rule`"),
        ("scanner", [A | {"findings": ["r"]}, CLEAN], "not a dict"),
        ("scanner", [A | {"findings": [{"rule": "r", "lines": 9}]}, CLEAN], "mean 'line'"),
        ("scanner", [A | {"findings": []}, CLEAN, CLEAN | {"repeat": 1}], "no row"),
        ("pairs", sides(0.9, after="fixed"), "'side': 'fixed'"),
        ("pairs", [*sides(0.9)[:1], sides(0.9)[0] | {"repeat": 1}], "'side': 'after'"),
        ("pairs", [A | {"side": "before"}, A | {"side": "after"}], "no `answers`"),
        ("pairs", sides(0.9, question="cwe"), "unknown question 'cwe'"),
        ("pairs", sides(90), "from 0 to 1"),
        ("pairs", sides(float("nan")), "from 0 to 1"),
        ("contest", [{"contest": "a", "status": "ok"}], "no `findings`"),
        ("contest", audit({"title": "Stale price"}), "`id`"),
        ("contest", audit(PRICE, PRICE), "two findings of one `id`"),
        ("prevention", [A | {"tier": "bare"}], "no `answer`"),
        ("prevention", [A | {"tier": "plain", "answer": "a + b"}], "'tier': 'plain'"),
    ],
)
def test_a_row_that_would_give_a_wrong_score_is_refused(score, track, rows, message):
    error = score(track, rows).error()
    assert "the plug-in acme gave" in error and message in error
