"""The pairs track against real scanners."""

import pytest

from scripts.local_scanners import HOME
from tests.support.cli import run
from tests.support.files import ROOT, jsonl, write
from tests.support.pairs import pair

pytestmark = pytest.mark.live

RULES = "rules: [{id: a, pattern: flaw0, message: m, severity: ERROR, languages: [python]}]"


def test_bandit_gives_what_was_recorded():
    data = ROOT / "data/raw/pairs/security.jsonl"
    recording = f"recorded:{ROOT}/data/systems/pairs/bandit/responses.jsonl"
    live = run("pairs", data, "bandit", executable=HOME / "bin/bandit")
    replayed = run("pairs", data, recording, only="python", out="replayed")
    assert live.pick("skipped", "ranked") == [32, False]
    assert live.table("grades").filter(language="python").equals(replayed.table("grades"))


def test_semgrep():
    data, config = jsonl("p.jsonl", [pair(0)]), write("rules.yaml", RULES)
    done = run("pairs", data, "semgrep", executable=HOME / "bin/semgrep", config=config)
    assert done.pick("tp", "tn") == [1, 1]
