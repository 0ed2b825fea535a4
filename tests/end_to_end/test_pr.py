"""`secgauge pr` in ordinary repositories."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.files import ROOT, advisory, write
from tests.support.repository import Repository, case, cases

PRICE = {"input": 0, "output": 1000}
"""The stand-in server's answers have ten tokens, so each costs a cent."""


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "our tool")


@pytest.fixture
def paid(repo, server):
    repo.cases(map(advisory, range(12)))
    repo.system = {"kind": "openai", "model": "m", "base_url": server.url, "max_tokens": 10}
    repo.system |= {"price": PRICE, "api_key_env": "OUR_KEY", "retries": 0}
    repo.params("advisory")
    return repo.branch()


def result(done, code):
    assert done.code == code, done.stdout + done.stderr
    (found,) = json.loads(done.stdout)
    return found


def says(done, code, *phrases):
    assert done.code == code, done.stdout + done.stderr
    for phrase in phrases:
        assert phrase in done.stdout


def runs(log):
    return [json.loads(line) for line in Path(log).read_text().splitlines()]


def test_a_readme_edit_passes_with_one_run_and_leaves_git_alone(repo, tmp_path):
    write(repo.branch().top / "README.md", "Ours.")
    before = repo.git("status", "--porcelain"), (repo.top / ".git/index").read_bytes()
    assert result(repo.pr("--json", RUNS=str(tmp_path / "log")), 0)["verdict"] == "same"
    assert len(runs(tmp_path / "log")) == 1
    assert (repo.top / ".git/index").read_bytes() == before[1]
    assert repo.git("status", "--porcelain") == before[0]
    assert len(repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("folder", ["", "src", "evals"])
def test_each_side_runs_in_its_own_tree_from_any_folder(tmp_path, folder):
    repo = Repository(tmp_path / "repo", "evals").branch()
    write(repo.top / "src/matching.py", "def matches(word, text):\n    return False\n")
    found = result(repo.pr("--json", folder=folder, RUNS=str(tmp_path / "log")), 1)
    assert (found["base"], found["counts"]["broken"]) == (1, 12)
    places = [Path(current) for current in runs(tmp_path / "log")]
    places.remove(repo.workspace)
    (base,) = places
    assert not base.is_relative_to(repo.top)
    assert not base.exists()


def test_a_named_base_is_where_the_branch_left_it(repo):
    repo.rule("sudo", "sudo step1")
    repo.branch().git("switch", "--quiet", "main")
    repo.rule("sudo", "sudo")
    repo.commit()
    repo.git("switch", "--quiet", "change")
    assert result(repo.pr("main", "--json"), 0)["verdict"] == "same"
    says(repo.pr("mian", "--md"), 2, "<!-- secgauge -->", "no revision")


def test_a_new_rule_with_its_first_case_passes_and_a_noisy_untracked_one_fails(repo):
    repo.branch().rule("latest-tag", "latest")
    repo.cases([*cases(), case(99, "latest", "latest-tag")])
    assert result(repo.pr("--json"), 0)["fixed"] == ["c0099"]
    repo.rule("latest-tag", "RUN")
    says(repo.pr(), 1, "c0000")


@pytest.mark.parametrize("edited", [[], [case(1, "sudo -E")], [case(1, "sudo") | {"expected": []}]])
def test_removing_editing_or_relabelling_a_case_hides_no_loss(repo, edited):
    repo.branch()
    write(repo.top / "src/matching.py", "matches = lambda w, t: w in t and 'step1\\n' not in t\n")
    repo.cases([each for each in cases() if each["id"] != "c0001"] + edited)
    says(repo.pr(), 1, "c0001")


def test_the_comment_scores_the_base_on_the_cases_that_were_compared(repo):
    repo.branch()
    repo.rule("download", "curl")
    repo.cases([*cases(), case(24, "curl", "download")])
    says(repo.pr(), 0, "f1 0.960 → 1.000")


@pytest.mark.parametrize(
    ("file", "error"), [("rules/sudo.json", "JSONDecodeError"), ("src/matching.py", "SyntaxError")]
)
def test_a_crash_fails_the_head_and_excuses_the_base(repo, file, error):
    sound = (repo.branch().top / file).read_text()
    write(repo.top / file, "{ broken")
    says(repo.pr("--md"), 1, "secgauge: ❌ failed", "crashed", error)
    repo.commit()
    write(repo.top / file, sound)
    says(repo.pr("HEAD"), 0, "base's tool crashed", error)


def test_with_no_usable_base_the_absolute_gates_hold(repo):
    says(repo.pr(), 0, "no workspace")
    write(repo.workspace / "params.yaml", "scanner: {from_the_future: 1}")
    repo.branch().rule("sudo", "sudo step1")
    repo.params(gates=[{"system": "tool", "metric": "recall", "at_least": 0.9}])
    says(repo.pr(), 1, "cannot be read", "floor")


def test_moving_the_workspace_keeps_its_base(tmp_path):
    repo = Repository(tmp_path / "repo", "evals").branch()
    repo.git("mv", "evals", "checks")
    repo.rule("sudo", "nothing")
    assert result(repo.pr("--json"), 1)["base"] == 1


def test_an_absent_private_dataset_is_named_and_a_public_one_cannot_hide_as_one(repo):
    repo.datasets["hidden"] = {"path": "hidden.jsonl", "private": True}
    repo.params()
    gate = {"system": "tool", "dataset": "hidden", "metric": "f1", "at_least": 1}
    repo.branch().params(gates=[gate])
    says(repo.pr(), 0, "scanner/hidden is absent")
    repo.params(gates=[gate | {"dataset": "hiden"}])
    says(repo.pr(), 2, "not scored there")
    repo.datasets["ours"] = {"path": "gone.jsonl", "private": True}
    repo.params()
    says(repo.pr(), 1, "scanner/ours")


def test_datasets_under_dvc_come_from_the_working_copy_or_the_remote(repo, tmp_path):
    (repo.top / "cases.jsonl").unlink()
    repo.cases(cases(), "data/cases.jsonl")
    repo.datasets["ours"] = {"path": "data/cases.jsonl"}
    repo.params()
    for words in ("init -q", f"remote add -d store {tmp_path}/store", "add -q data", "push -q"):
        repo.call("dvc", *words.split())
    repo.branch().rule("sudo", "nothing")
    shutil.rmtree(repo.top / ".dvc/cache")
    (tmp_path / "store").rename(tmp_path / "away")
    assert result(repo.pr("--json"), 1)["base"] == 1
    shutil.rmtree(repo.top / "data")
    says(repo.pr(), 3, "neither DVC's cache nor the remote")
    (tmp_path / "away").rename(tmp_path / "store")
    before = repo.git("status", "--porcelain")
    assert result(repo.pr("--json"), 1)["base"] == 1
    assert repo.git("status", "--porcelain") == before


def test_answers_are_bought_once_and_not_for_the_base_on_edited_cases(paid, server):
    says(paid.pr(), 3, "OUR_KEY is not set")
    says(paid.pr(OUR_KEY="k"), 0)
    assert len(server.take()) == 12
    assert paid.git("status", "--porcelain") == ""
    says(paid.pr(CI="true"), 0)
    paid.system["temperature"] = 0.5
    paid.params("advisory")
    paid.cases([*map(advisory, range(11)), advisory(11, description="In pkg11, class critical.")])
    assert json.loads(paid.pr("--json", OUR_KEY="k").stdout)[0]["verdict"] != "same"
    assert [call.body.get("temperature") for call in server.take()] == [0.5] * 12
    says(paid.pr("--pay-for-base", OUR_KEY="k"), 0)
    assert [(call.case, call.body.get("temperature")) for call in server.take()] == [(11, None)]


def test_ci_pays_within_its_own_budget_at_the_price_of_the_base(paid, server):
    paid.system |= {"temperature": 0.5, "price": {"input": 0, "output": 0}, "budget_usd": 100}
    paid.params("advisory")
    says(paid.pr(CI="true", OUR_KEY="k"), 3, "SECGAUGE_BUDGET_USD")
    says(paid.pr(CI="true", OUR_KEY="k", SECGAUGE_BUDGET_USD="$5"), 2, "number of US dollars")
    assert server.calls == []
    says(paid.pr(CI="true", OUR_KEY="k", SECGAUGE_BUDGET_USD="0.155"), 3, "CI's budget")
    assert len(server.take()) == 15
    says(paid.pr(CI="true", OUR_KEY="k", SECGAUGE_BUDGET_USD="1"), 0)
    assert len(server.take()) == 9


def test_ci_pays_the_list_price_of_a_model_that_the_base_lacks(paid, server):
    paid.system |= {"model": "gpt-6.2-sol", "price": {"input": 0, "output": 0}, "batch": True}
    paid.params("advisory")
    says(paid.pr(CI="true", OUR_KEY="k", SECGAUGE_BUDGET_USD="0.0001"), 3, "CI's budget")
    assert server.calls == []
    says(paid.pr(CI="true", OUR_KEY="k", SECGAUGE_BUDGET_USD="1"), 0)
    assert [call.path for call in server.take()] == ["/chat/completions"] * 24
    paid.system["extra"] = {"n": 100}
    paid.params("advisory")
    says(paid.pr(CI="true", OUR_KEY="k", SECGAUGE_BUDGET_USD="1"), 3, "base's params.yaml")
    assert server.calls == []


@pytest.mark.parametrize("key", ["api_key_env", "base_url", "model", "extra"])
def test_ci_sends_no_key_that_the_base_does_not(paid, server, key):
    values = {"api_key_env": "OTHER", "base_url": f"{server.url}/other", "model": "dear"}
    paid.system[key] = values.get(key, {"n": 100})
    paid.params("advisory")
    done = paid.pr(SECGAUGE_NO_CALLS="1", OUR_KEY="k", OTHER="o", SECGAUGE_BUDGET_USD="1")
    says(done, 3, "base's params.yaml")
    assert server.calls == []


def audited_by(repo, **system):
    shutil.copytree(ROOT / "data/raw/contest", repo.top / "data/raw/contest")
    repo.datasets, repo.system = {"ours": {"path": "data/raw/contest/starter.jsonl"}}, system
    repo.params("contest")
    return repo.branch()


def test_an_auditor_needs_a_budget_in_ci_and_its_crash_fails(repo):
    write(repo.top / "src/audit.py", "import os; os.makedirs('.vigilo/findings')")
    audited_by(repo, kind="auditor", command="python src/audit.py")
    says(repo.pr(CI="true"), 3, "SECGAUGE_BUDGET_USD")
    assert result(repo.pr("--json", CI="true", SECGAUGE_BUDGET_USD="2"), 0)["verdict"] == "same"
    write(repo.top / "src/audit.py", "import no_such_module")
    says(repo.pr(), 1, "crashed", "no_such_module")


def test_no_audit_starts_once_the_reported_costs_reach_the_budget(repo, tmp_path):
    event = json.dumps({"type": "step_finish", "part": {"reason": "stop", "cost": 1}})
    script = f"""#!/bin/sh
        test "$1" = --version && echo 1.0 && exit
        cat > /dev/null; echo audit >> '{tmp_path}/log'; mkdir -p .vigilo/findings; echo '{event}'
    """
    Path(stand_in := write(tmp_path / "stand-in", script)).chmod(0o755)
    audited_by(repo, kind="opencode", executable=stand_in, model="m", version="1.0", concurrency=1)
    says(repo.pr(CI="true", SECGAUGE_BUDGET_USD="2"), 3, "budget of")
    assert (tmp_path / "log").read_text().count("audit") == 2


def test_the_base_has_its_own_submodules(repo, tmp_path):
    for words in ("init -q", "add .", "commit -qm Rules"):
        repo.git("-C", "rules", *words.split())
    (repo.top / "rules").rename(tmp_path / "rules")
    repo.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "rules"))
    repo.branch().rule("sudo", "nothing")
    assert result(repo.pr("--json"), 1)["base"] == 1
