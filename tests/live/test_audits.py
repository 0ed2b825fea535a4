"""Real slither, and real SmolLM2 as auditor and judge, on a git repository."""

import os
import shutil

import pytest

from scripts import local_models, local_scanners
from tests.support.cli import run
from tests.support.contests import hosted, repository
from tests.support.files import ROOT, jsonl

pytestmark = pytest.mark.live

BANK = """pragma solidity ^0.8.20;
contract Bank {
    mapping(address => uint) owed;
    function pay() external payable { owed[msg.sender] += msg.value; }
    function withdraw() external {
        (bool ok,) = msg.sender.call{value: owed[msg.sender]}("");
        require(ok);
        owed[msg.sender] = 0;
    }
}
"""


@pytest.fixture
def data():
    bank = hosted("bank", "a", "repo", repository("repo", {"src/Bank.sol": BANK}))
    bank["truths"][0]["title"] = "Reentrancy in Bank.withdraw: owed is written after the call"
    return jsonl("contests.jsonl", [bank])


def test_slither(data, monkeypatch):
    monkeypatch.setenv("PATH", str(local_scanners.HOME / "bin"), prepend=os.pathsep)
    shutil.copy(ROOT / "data/systems/contest/slither/audit.sh", "audit.sh")
    done = run("contest", data, "auditor:bash audit.sh {output}")
    (match,) = done.table("grades").filter(verdict="exact")["finding_id"]
    assert "reentrancy-eth@src/Bank.sol" in match
    assert done.table("predictions")["outside_code"].to_list() == [[]]


def test_smollm2_audits_and_judges(data):
    system = f"openai:{local_models.MODEL}"
    with local_models.llama_server() as url:
        both = {"base_url": f"{url}/v1", "temperature": 0, "max_tokens": 200, "concurrency": 1}
        settings = both | {f"judge__{key}": value for key, value in both.items()}
        found = [{"contest": "bank", "findings": [{"id": "1", "title": "Reentrancy in withdraw"}]}]
        flags = ["--baseline", "findings:" + jsonl("found.jsonl", found)]
        done = run("contest", data, system, judge=system, iterations=1, flags=flags, **settings)
    # So small a model may ramble or find nothing; the baseline gives the judge work either way.
    assert done.table("predictions")["status"].item() in ("ok", "truncated")
    assert local_models.MODEL in (done.out / "responses.jsonl").read_text()
    assert '"choices"' in (done.out / "baseline/judge.responses.jsonl").read_text()
    assert (done.out / "contests/bank.md").exists()
