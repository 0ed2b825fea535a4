"""The default pipeline's scores, signatures and diffs, frozen in goldens/.

After a deliberate change, write them again and review the result with `git diff`:

    pytest tests/released/test_goldens.py --write-goldens
"""

import hashlib
import json
from pathlib import Path

import pytest

from secgauge import api
from tests.support.cli import secgauge
from tests.support.files import write

GOLDENS = Path(__file__).with_name("goldens")
TRACKS = ("advisory", "scanner", "prevention", "contest", "pairs")
# The prevention track has one system, which is compared with itself.
COMPARED = (
    ("advisory/starter", "keywords", "smollm2"),
    ("scanner/secrets", "detect-secrets", "gitleaks"),
    ("scanner/dockerfile", "trivy", "checkov"),
    ("scanner/actions", "checkov", "zizmor"),
    ("prevention/starter", "smollm2", "smollm2"),
    ("contest/starter", "slither-offline", "smollm2"),
    ("contest/starter", "slither-offline", "slither"),
    ("pairs/security-python", "smollm2", "bandit"),
)


@pytest.fixture
def hold(request):
    """Compares a mapping with its golden file, which has one line for each key."""

    def compare(name, found):
        path = GOLDENS / f"{name}.json"
        if request.config.getoption("--write-goldens"):
            lines = [f"{json.dumps(key)}: {json.dumps(found[key])}" for key in sorted(found)]
            write(path, "{\n" + ",\n".join(lines) + "\n}\n")
        assert found == json.loads(path.read_text())

    return compare


def diff(base, head):
    done = secgauge("diff", base, head, "--json")
    assert done.code == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("track", TRACKS)
def test_metrics_and_signatures(reproduced, hold, track):
    folder = reproduced / f"metrics/{track}"
    found = {
        path.relative_to(folder).as_posix(): json.loads(path.read_text())
        for path in folder.rglob("*.json")
    }
    for result in api.results(workspace=reproduced.path):
        if result.track == track:
            found |= breakdown_of(result)
    hold(track, found)


def breakdown_of(result):
    """Each overall metric with its interval and bounds. To stay small, a slice is a digest."""
    name, found = f"{result.dataset}/{result.system}", {}
    rows = result.breakdown().sort("slice", "group", "metric")
    for (slice_name,), part in rows.group_by("slice"):
        numbers = part.select("group", "metric", "value", "ci_low", "ci_high", "min", "max").rows()
        if slice_name == "all":
            found |= {f"{name} {metric}": values for _, metric, *values in numbers}
        else:
            content = json.dumps([numbers, part["cases"].to_list()]).encode()
            found[f"{name} by {slice_name}"] = hashlib.sha256(content).hexdigest()[:12]
    return found


def test_diffs_of_two_systems(reproduced, hold, monkeypatch):
    monkeypatch.chdir(reproduced.path)
    found = {
        f"{dataset}: {base} to {head}": diff(f"{dataset}/{base}", f"{dataset}/{head}")
        for dataset, base, head in COMPARED
    }
    hold("diff-systems", found)


def test_the_diff_of_a_revision_with_itself(workspace, hold, monkeypatch):
    workspace.call("git", "commit", "--all", "--allow-empty", "--message", "Reproduce")
    monkeypatch.chdir(workspace.path)
    found = {"{track}/{dataset}/{system}".format(**each): each for each in diff("HEAD", "HEAD")}
    hold("diff-revision", found)
