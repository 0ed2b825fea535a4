import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from secgauge import tracks
from secgauge.cli.main import main
from secgauge.pipeline import installed
from secgauge.pipeline.dvc_file import read_pipeline, staged_tracks
from secgauge.pipeline.params import load_params
from tests.support.cli import secgauge
from tests.support.files import ROOT, advisories, snapshot, write


def test_a_workspace_has_the_repositorys_own_params_and_data():
    assert secgauge("init", "new/work space").code == 0
    made = Path("new/work space")
    for name in ("params.yaml", "data/raw/advisory/starter.jsonl"):
        ours, theirs = ((folder / name).read_text().splitlines() for folder in (made, ROOT))
        assert ours[1:] == theirs[1:]
    assert (made / ".git").is_dir()
    assert f"polars=={version('polars')}" in (made / "requirements.lock").read_text().split()


@pytest.mark.parametrize("track", tracks.TRACKS)
def test_a_track_stands_alone_and_names_no_file_that_it_lacks(track):
    assert secgauge("init", ".", "--track", track).code == 0
    assert secgauge("stage", "plan").code == 0
    assert list(load_params()) == staged_tracks(read_pipeline()) == [track]
    assert [folder.name for folder in Path("data/raw").iterdir()] == [track]
    settings = re.sub(r"#.*", "", Path("params.yaml").read_text())
    scripts = [path.read_text() for path in Path("data").rglob("record.*")]
    named = re.findall(
        r"\b(?:scripts/[\w./-]+|data/[\w./-]+\.(?:sh|py))", "\n".join([settings, *scripts])
    )
    assert [name for name in named if not Path(name).exists()] == []


@pytest.mark.parametrize(
    ("ci", "name"), [("github", ".github/workflows/secgauge.yml"), ("gitlab", "ci/gitlab-ci.yml")]
)
def test_ci_installs_the_workspaces_pins_on_this_python(ci, name):
    assert secgauge("init", ".", "--ci", ci, "--track", "advisory").code == 0
    ours, theirs = ((folder / name).read_text().splitlines() for folder in (Path(), ROOT))
    changed = [new for new, old in zip(ours, theirs, strict=True) if new != old]
    (install,) = [line for line in changed if f"3.{sys.version_info.minor}" not in line]
    assert install.endswith(" pip install -r requirements.lock")


def test_a_scanner_is_pinned_at_its_installed_version(monkeypatch):
    monkeypatch.setattr(installed, "installed_version", {"zizmor": "9.10"}.get)
    secgauge("init", ".", "--track", "scanner")
    assert load_params()["scanner"].systems["zizmor"].version == "9.10"


@pytest.mark.parametrize("folder", [".", "a/b"])
def test_bad_data_leaves_no_workspace(folder):
    write("bad.csv", "id,text\n")
    done = secgauge("init", folder, "--track", "advisory", "--data", "bad.csv")
    assert "bad.csv: no header row" in done.error()
    assert list(Path().iterdir()) == [Path("bad.csv")]


def test_upgrade_renews_our_stages_and_pins_and_keeps_the_users():
    secgauge("init", ".", "--track", "advisory", "--data", advisories(3))
    assert secgauge("upgrade").stdout == "Up to date.\n"
    fresh = {name: Path(name).read_text() for name in ("dvc.yaml", "requirements.lock")}
    own = "stages:\n  # Ours.\n  notify:\n    cmd: echo\n"
    write("dvc.yaml", fresh["dvc.yaml"].replace("stages:\n", own).replace("stage locate", "old"))
    pins = fresh["requirements.lock"] + "our-adapter==2\n"
    write("requirements.lock", re.sub(r"polars==.*", "Polars == 0.1", pins))
    assert "Changed dvc.yaml, requirements.lock" in secgauge("upgrade").stdout
    assert Path("dvc.yaml").read_text() == fresh["dvc.yaml"].replace("stages:\n", own)
    assert Path("requirements.lock").read_text() == pins


def test_a_track_that_is_added_or_removed_by_hand_is_mended_by_upgrade():
    secgauge("init", ".", "--track", "advisory", "--data", advisories(3))
    write("params.yaml", "pairs: {datasets: {d: {path: d.jsonl}}, systems: {}}\n")
    assert "run `secgauge upgrade`" in secgauge("stage", "plan").error()
    assert secgauge("upgrade").code == secgauge("stage", "plan").code == 0
    assert staged_tracks(read_pipeline()) == list(load_params()) == ["advisory", "pairs"]


def test_a_built_in_prompt_can_be_copied_and_used():
    write("mine.jinja", secgauge("prompt", "advisory").stdout)
    what = ("run", "advisory", "--data", advisories(1), "--system", "mock", "--out")
    secgauge(*what, "a"), secgauge(*what, "b", "--set", "prompt=mine.jinja")
    assert snapshot("a")[Path("a/metrics.json")] == snapshot("b")[Path("b/metrics.json")]
    assert "did you mean 'advisory'" in secgauge("prompt", "advisry").error()


def test_bash_completes_verbs_and_suites():
    script = 'eval "$(secgauge completion bash)"; COMP_WORDS=(secgauge add sca); COMP_CWORD=2; '
    script += '_secgauge_completion secgauge; echo "${COMPREPLY[@]}"'
    printed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert printed.stdout.split() == ["scabench", "scanner"]


def test_help_and_version():
    assert version("secgauge") in secgauge("--version").stdout
    for verb in main.commands:
        assert secgauge(verb, "--help").stdout.startswith(f"Usage: main {verb}")
