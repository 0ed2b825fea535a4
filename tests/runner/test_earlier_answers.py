"""Which pushed answers `run` and `estimate` find in a workspace, and when they stop."""

import hashlib
import json
import shutil
import subprocess
import threading
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from secgauge.runner.journal import Export, receipts
from tests.support.cli import arguments, ask, run, secgauge
from tests.support.contests import hosted, repository
from tests.support.files import advisories, advisory, jsonl, write

AUDITOR = "auditor:python agent.py"
AGENT = """
import pathlib
with open({runs!r}, "a") as log:
    log.write(".")
report = pathlib.Path(".vigilo/findings/high/logic/a.md")
report.parent.mkdir(parents=True)
report.write_text("# bug a")
"""


def workspace(remote):
    write("dvc.yaml", "stages: {plan: {cmd: secgauge stage plan}}\n")
    write(".dvc/config", f"[core]\nremote = team\n['remote \"team\"']\nurl = {remote}\n")


def store(content, suffix=""):
    md5 = hashlib.md5(content, usedforsecurity=False).hexdigest() + suffix
    path = Path("remote/files/md5", md5[:2], md5[2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return md5


def push(content):
    """Put an output with this export where `dvc push` would."""
    listing = [{"md5": store(content), "relpath": "a.responses.jsonl"}]
    return store(json.dumps(listing).encode(), ".dir")


def push_last_run():
    shutil.rmtree(".secgauge")
    return push(Path("out/responses.jsonl").read_bytes())


def test_a_run_in_a_subfolder_finds_what_was_pushed_among_other_files(server):
    workspace("../remote")
    long_header = {"extra__padding": "x" * 5000}
    ask(server, advisories(3), **long_header)
    push_last_run()
    for other in (b"", b"\xff\n", b"[]\n", b'{"format": 9, "system": {"kind": "openai"}}\n'):
        push(other)
    store(b"not a listing", ".dir")
    server.take()
    Path("sub").mkdir()
    with chdir("sub"):
        assert ask(server, advisories(4), **long_header).pick("answered") == [4]
    assert [call.case for call in server.calls] == [3]


def test_a_pushed_answer_replaces_only_an_unusable_one(server):
    workspace("../remote")
    ask(server, advisories(2))
    header, *lines = Path("out/responses.jsonl").read_text().splitlines()
    pushed = [json.loads(line) | {"latency_ms": 99_999} for line in lines]
    entries = [json.dumps(each, separators=(",", ":")) for each in pushed]
    push("\n".join([header, *entries, ""]).encode())
    (file,) = Path(".secgauge").rglob("*.jsonl")
    file.write_text(file.read_text().replace('"choices"', '"lost"', 1))
    latencies = ask(server, advisories(2)).table("predictions")["latency_ms"]
    assert ((latencies == 99_999).sum(), len(server.calls)) == (1, 2)


def test_a_remote_that_cannot_be_searched_stops_only_a_run_that_would_pay(server, monkeypatch):
    ask(server, advisories(2))
    workspace("nowhere://team")
    assert ask(server, advisories(2)).code == run("advisory", advisories(2), "mock").code == 0
    assert "SECGAUGE_PAY_AGAIN" in ask(server, advisories(3)).error(3)
    words = arguments("advisory", advisories(3), "openai:m", base_url=server.url)
    assert "cannot be searched" in secgauge("estimate", *words).stdout
    assert len(server.calls) == 2
    monkeypatch.setenv("SECGAUGE_PAY_AGAIN", "1")
    assert (ask(server, advisories(3)).code, len(server.calls)) == (0, 3)


def test_the_remote_of_another_dvc_project_is_left_alone(server):
    workspace("nowhere://team")
    write("dvc.yaml", "stages: {train: {cmd: python train.py}}\n")
    assert ask(server, advisories(1)).code == 0


@pytest.fixture
def web(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "remote")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_a_remote_that_cannot_be_listed_gives_what_the_lock_names(server, web):
    workspace(web)
    ask(server, advisories(2))
    write(
        "dvc.lock", json.dumps({"stages": {"s": {"outs": [{"path": "p", "md5": push_last_run()}]}}})
    )
    assert (ask(server, advisories(3)).code, len(server.calls)) == (0, 3)


def test_two_runs_at_once_audit_a_contest_once():
    runs = Path(write("runs", "")).absolute()
    write("agent.py", AGENT.format(runs=str(runs)) + "import time; time.sleep(2)")
    data = jsonl("c.jsonl", [hosted("c", "ab", "repo", repository("repo", {"A.sol": "code"}))])
    words = ["secgauge", "run", *arguments("contest", data, AUDITOR), "--out"]
    both = [subprocess.Popen([*words, out], stdout=subprocess.DEVNULL) for out in ("one", "two")]
    assert ([each.wait(120) for each in both], runs.read_text()) == ([0, 0], ".")


def test_an_audit_is_estimated_and_is_found_once_pushed(server):
    workspace("../remote")
    runs = Path(write("runs", "")).absolute()
    write("agent.py", AGENT.format(runs=str(runs)))
    data = jsonl("c.jsonl", [hosted("c", "ab", "repo", repository("repo", {"A.sol": "code"}))])
    words = arguments("contest", data, AUDITOR, judge="openai:j", judge__base_url=server.url)
    table = secgauge("estimate", *words).stdout.replace(" ", "")
    assert "|predict|0|1|" in table
    assert "|judge|0|unknown|" in table
    assert run("contest", data, AUDITOR).code == 0
    push_last_run()
    table = secgauge("estimate", *words).stdout.replace(" ", "")
    assert "|predict|1|0|" in table
    # Two truths and three votes, each of which may be tried three times.
    assert "|judge|0|6|" in table
    assert "judge:atmost18calls" in table
    assert (run("contest", data, AUDITOR).code, runs.read_text()) == (0, ".")


@pytest.mark.parametrize("remote", ["share/team", "absent/share/team"])
def test_a_folder_remote_that_is_not_mounted_stops_a_run(server, remote):
    Path("share").mkdir()
    workspace(f"../{remote}")
    assert "mount it" in ask(server, advisories(1)).error(3)
    Path(remote).mkdir(parents=True)
    assert (ask(server, advisories(1)).code, len(server.calls)) == (0, 1)


@pytest.mark.parametrize(("kind", "code"), [("openai", 3), ("keywords", 0), ("mock", 0)])
def test_an_empty_remote_is_not_new_if_the_lock_names_answers_bought_elsewhere(server, kind, code):
    workspace("../remote")
    Path("remote").mkdir()
    plan = {"params": {"params.yaml": {"advisory": {"systems": {"m": {"kind": kind}}}}}}
    out = {"path": "data/out/advisory/predictions/m", "md5": "0" * 32 + ".dir"}
    write("dvc.lock", json.dumps({"stages": {"plan": plan, "predict": {"outs": [out]}}}))
    assert ask(server, advisories(1)).code == code


def test_a_receipt_stops_only_the_purchase_of_its_own_answer(server, monkeypatch):
    workspace("../remote")
    ask(server, advisories(2))
    push(bytes(receipts(Export.parse(Path("out/responses.jsonl").read_bytes(), "out"))))
    shutil.rmtree(".secgauge")
    assert "private data" in ask(server, advisories(2)).error()
    assert (ask(server, jsonl("new.jsonl", [advisory(7)])).code, len(server.calls)) == (0, 3)
    monkeypatch.setenv("SECGAUGE_PAY_AGAIN", "1")
    assert (ask(server, advisories(2)).code, len(server.calls)) == (0, 5)
