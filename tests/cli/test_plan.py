"""params.yaml is checked before anything is run or removed."""

import shutil

import pytest

from tests.support.cli import secgauge
from tests.support.files import ROOT, snapshot, write

SLITHER = "path: data/systems/contest/slither/findings"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "iterations: 3",
            "iteratons: 3",
            "prevention: unknown key 'iteratons'; did you mean 'iterations'?",
        ),
        ("iterations: 3", "iterations: 0", "prevention.iterations: should be greater"),
        ("iterations: 3", "iterations: 3\n  iterations: 5", "duplicate key"),
        ("similarity: 0.3", "similarity: 30", "contest.floors.similarity: should be less"),
        ("similarity: 0.3", "similarty: 0.3", "contest.floors: unknown key 'similarty'"),
        ("\nscanner:", "\nscaner:", "unknown key 'scaner'; did you mean 'scanner'?"),
        ("\nscanner:", "\nscanner: [", ", line "),
        ("kind: keywords", "kind: keyword", "advisory.systems.keywords: unknown kind"),
        ("kind: keywords", "knid: keywords", "has no `kind`"),
        ("kind: keywords", "kind: openai", "advisory.systems.keywords.model: missing"),
        ("kind: keywords", "{kind: keywords, datasets: [startr]}", "did you mean 'starter'?"),
        ("    keywords:", "    gpt-4.1:", "advisory.systems.gpt-4.1: a name takes"),
        ("version: 1.5.0", "version: 1.10", "version: should be text; put it in quotes"),
        ("version: 1.5.0", "", "detect-secrets.version: missing"),
        ("kind: offline", "{kind: mock, repeats: 3}", "judge.repeats"),
        (SLITHER, "path: ..", "outside the repository"),
        (SLITHER, "path: data/systems/../../..", "outside the repository"),
    ],
)
def test_a_bad_param_is_named_and_nothing_is_touched(old, new, words):
    shutil.copytree(ROOT / "data/systems", "data/systems")
    params = (ROOT / "params.yaml").read_text()
    write("params.yaml", params)
    assert secgauge("stage", "plan").code == 0
    before = snapshot("data/out")
    assert old in params
    write("params.yaml", params.replace(old, new, 1))
    done = secgauge("stage", "plan")
    assert done.error().startswith("error: params.yaml")
    assert words in done.error()
    assert snapshot("data/out") == before
