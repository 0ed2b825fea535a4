"""Keeping private cases out of git after `secgauge run`, and out of DVC's diffs."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from secgauge.pipeline.dvc_diffs import dvc_diffs
from secgauge.pipeline.revisions import Revision
from tests.support.cli import run
from tests.support.files import advisories, write
from tests.support.workspace import Workspace


def params(**entry):
    dataset = {"path": "ours.jsonl", "private": True} | entry
    write("params.yaml", json.dumps({"advisory": {"datasets": {"ours": dataset}}}))


@pytest.fixture
def repository():
    advisories(2, "ours.jsonl")
    write("dvc.yaml", "stages: {plan: {cmd: secgauge stage plan}}\n")
    write("sub/.gitignore", "mine\n")
    params(origin="quokka")
    (made := Workspace(Path.cwd())).commit()
    return made


def test_a_run_on_a_private_file_leaves_nothing_to_commit(repository):
    shutil.copy("ours.jsonl", "sub/mine")
    with chdir("sub"):
        assert run("advisory", "mine", "mock").code == 0
    assert run("advisory", "ours.jsonl", "mock", flags=["--baseline", "keywords"]).code == 0
    assert repository.changes() == ""


def test_set_makes_any_file_private_and_keeps_the_users_gitignore(repository):
    data = advisories(3, "sub/mine")
    assert run("advisory", data, "mock", private="true", out="sub").code == 0
    assert repository.changes() == " M sub/.gitignore\n"
    assert run("advisory", data, "mock").code == 0
    assert "out/" in repository.changes()
    repository.commit()
    assert "git tracks" in run("advisory", data, "mock", private="true").error()


def test_a_private_dataset_without_scores_is_masked_in_the_diff_of_params(repository):
    repository.call("dvc", "init", "--quiet")
    repository.commit()
    params(origin="wombat")
    rows = dvc_diffs(Revision("HEAD"), Revision())["dvc params diff"].rows
    assert rows == [["params.yaml", "advisory.datasets.ours.origin", "private", "private"]]
