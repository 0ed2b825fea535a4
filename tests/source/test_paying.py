"""What an edit to a tool costs, and that nothing is bought again unasked."""

import json
import re
from pathlib import Path

import pytest

from secgauge.core.errors import BadInput
from secgauge.execute.source.settings import OwnCommand, Sourced
from secgauge.systems.preset import Preset
from tests.released import stand_ins
from tests.support.cli import run
from tests.support.contests import contest
from tests.support.files import jsonl, write
from tests.support.prevention import SKILL, case
from tests.support.tools import SERVE, commit

COMMAND = "python tool/a.py"
TOOL = {"tool/a.py": "from level import answer\n" + SERVE, ".gitignore": "/out/\n"}


def level(name):
    return {"tool/level.py": f"answer = lambda: {name!r}"}


def offered(done):
    return re.search(r"`keep_answers: (source-[\w-]+)`", done.error(3))[1]


def as_released(monkeypatch, work):
    """Does `work` as a version that counted only the files which the command names."""
    with monkeypatch.context() as patch:
        patch.setattr(OwnCommand, "words", Sourced.words)
        return work()


def test_an_edit_to_a_module_is_measured_and_one_to_the_readme_is_free(agent):
    commit(TOOL | level("high"))
    assert agent.is_right(COMMAND, source=["."])
    commit({"README.md": "New.", "docs/a.md": "New."})
    assert (agent.is_right(COMMAND, source=["."]), agent.calls) == (True, 1)
    commit(level("low"))
    assert (agent.is_right(COMMAND, source=["."]), agent.calls) == (False, 2)


def test_earlier_answers_are_offered_and_kept_until_the_source_changes(agent, monkeypatch):
    commit(TOOL | level("high"))
    before = as_released(monkeypatch, lambda: agent.run(COMMAND).metrics["signature"])
    line = offered(agent.run(COMMAND))
    assert agent.run(COMMAND, keep_answers=line).metrics["signature"] == before
    assert agent.calls == 1
    commit(level("low"))
    assert not agent.is_right(COMMAND, keep_answers=line)


def test_whoever_pays_again_is_asked_only_once(agent, monkeypatch):
    commit(TOOL | level("high"))
    as_released(monkeypatch, lambda: agent.run(COMMAND))
    with monkeypatch.context() as patch:
        patch.setenv("SECGAUGE_PAY_AGAIN", "1")
        assert (agent.is_right(COMMAND), agent.calls) == (True, 2)
    commit(level("low"))
    assert not agent.is_right(COMMAND)


def test_writing_a_source_offers_the_answers_of_the_inferred_one(agent):
    commit(TOOL | level("high"))
    agent.run(COMMAND)
    line = offered(agent.run(COMMAND, source=["tool"]))
    assert (agent.is_right(COMMAND, source=["tool"], keep_answers=line), agent.calls) == (True, 1)


def test_what_a_tool_writes_beside_itself_does_not_rerun_it(agent):
    noisy = "import os\nopen(__file__ + '.last', 'w').write(os.urandom(9).hex())\n"
    commit(TOOL | {"tool/level.py": noisy + level("high")["tool/level.py"]})
    for _ in range(2):
        assert (agent.is_right(COMMAND, source=["tool"]), agent.calls) == (True, 1)
    commit({})
    assert "add '!tool/level.py.last' to `source`" in agent.run(COMMAND, source=["tool"]).error()
    assert agent.is_right(COMMAND, source=["tool", "!tool/level.py.last"])
    assert agent.calls == 1


def test_a_source_that_changes_during_the_run_gives_no_score(agent):
    editing = "open(__file__, 'a').write('#')\n"
    commit(TOOL | {"tool/level.py": editing + level("high")["tool/level.py"]})
    assert "tool/level.py changed while the tool ran" in agent.run(COMMAND).error(3)


def test_an_auditor_finds_its_folder_of_rules_and_is_offered_its_audits(agent, monkeypatch):
    script = "import shutil, sys; shutil.copy(sys.argv[1] + '/' + 'found', sys.argv[2])"
    finding = {"id": "a", "title": "bug a", "severity": "high"}
    commit({"a.py": script, "rules/found": json.dumps({"findings": [finding]}), "c/A.sol": "a"})
    data = jsonl("c.jsonl", [contest("c", "a") | {"codebases": [{"repository": "c"}]}])

    def audit(**settings):
        return run("contest", data, "auditor:python a.py rules/ {output}", **settings)

    assert as_released(monkeypatch, audit).metrics["detection_rate"] == 1
    line = offered(audit())
    write("rules/found", '{"findings": []}')
    assert audit(keep_answers=line).metrics["detection_rate"] == 0


def test_the_source_of_a_models_tool_counts_too(agent, server, monkeypatch):
    stand_ins.serve(server)
    stand_ins.write_programs()
    write("data/systems/helper.py", "")
    write(stand_ins.MCP_SERVER, "import helper\n" + Path(stand_ins.MCP_SERVER).read_text())
    data, tool = jsonl("p.jsonl", [case(0)]), {"tool__command": f"python {stand_ins.MCP_SERVER}"}
    settings = {"base_url": server.url, "skill": write("s.md", SKILL), "tool__kind": "mcp"} | tool

    def ask(**more):
        return run("prevention", data, "openai:m", **settings, **more)

    before = as_released(monkeypatch, lambda: ask().metrics["signature"])
    assert ask(tool__keep_answers=offered(ask())).metrics["signature"] == before


@pytest.mark.parametrize(
    ("kind", "says", "pin"),
    [
        ("gitleaks", "v8.30.0", "8.30.0"),
        ("trufflehog", "trufflehog 3.90.1", "3.90.1"),
        ("trivy", "Version: 0.69.3\nVulnerability DB:\n  Version: 2", "0.69.3"),
        ("trivy", "Version: dev\nVulnerability DB:\n  UpdatedAt: 06:12:01.5 +0000", None),
    ],
)
def test_a_scanner_is_pinned_by_the_version_that_it_reports(kind, says, pin):
    Path(write("tool", f"#!/bin/sh\necho '{says}'")).chmod(0o755)
    unpinned = Preset(kind=kind, executable="./tool")
    by_hash = unpinned.installed_version()
    assert by_hash.startswith("sha256:")
    assert unpinned.check() == f"version {pin or by_hash} is installed"
    for version in (pin or by_hash, by_hash):
        assert unpinned.model_copy(update={"version": version}).installed_version() == version
    with pytest.raises(BadInput, match="says 1.0" if pin else "reports no version"):
        unpinned.model_copy(update={"version": "1.0"}).installed_version()
