"""Which changes to secgauge's own code rerun which stages."""

import re

import pytest

from tests.support.files import snapshot, write
from tests.support.workspace import Workspace

CODE = "stages/secgauge"


def append(path, text):
    write(path, (path.read_text() if path.exists() else "") + text)


def test_help_texts_comments_and_styles_rerun_only_the_report(workspace):
    for path in (workspace / CODE).rglob("*.py"):
        reworded = re.sub(r'(?m)^( *""")(?=[A-Z])', r"\1Reworded. ", path.read_text())
        write(path, f"# A comment.\n\n{reworded}")
    for name in ("cli/main.py", "api.py", "workspace/__init__.py", "mining/__init__.py"):
        append(workspace / CODE / name, "CHANGED = True\n")
    (style,) = (workspace / CODE).rglob("*.css")
    append(style, ".restyled { color: teal }\n")
    assert workspace.repro() == set()
    assert ".restyled" in (workspace / "data/out/report.html").read_text()


@pytest.fixture
def changed_plans(tmp_path):
    """Writes a file of the package, and gives the fingerprints that change with it."""
    workspace = Workspace.unpacked(tmp_path / "workspace")
    out = workspace / "data/out"

    def plans():
        workspace.call("secgauge", "stage", "plan")
        return snapshot(*out.glob("*/plan"))

    def change(name, text):
        before = plans()
        write(workspace / CODE / name, text)
        changed = [path.relative_to(out) for path, new in plans().items() if new != before[path]]
        return {(path.parts[0], path.parts[2].removesuffix(".json")) for path in changed}

    return change


def test_a_new_package_counts_for_every_stage_and_the_reports_tables_only_for_scores(changed_plans):
    everything = changed_plans("unheard_of/module.py", "LIMIT = 1\n")
    assert len({track for track, _ in everything}) == 5
    assert {stage for _, stage in everything} == {"prepare", "predict", "judge", "score"}
    scores = {(track, stage) for track, stage in everything if stage == "score"}
    assert changed_plans("report/table.py", "CHANGED = True\n") == scores


def test_text_in_a_prompt_or_a_string_is_not_taken_for_a_comment(changed_plans):
    advisory = {("advisory", stage) for stage in ("prepare", "predict", "score")}
    assert changed_plans("tracks/advisory/prompt.jinja", "# Heading\n") == advisory
    for line in ("# one", "# two"):
        assert changed_plans("tracks/advisory/new.py", f'TEXT = """\n{line}\n"""\n') == advisory
