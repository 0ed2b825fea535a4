"""Scans and audits on a real Dask scheduler and two worker processes, on loopback."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from distributed import Client

from tests.support.cli import arguments, run
from tests.support.contests import hosted
from tests.support.files import ROOT, jsonl, write

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# It notes the worker that runs it, and waits while the gate is shut.
AGENT = """
import json, os, pathlib, sys, time
if worker := os.environ.get("WORKER"):
    assert not pathlib.Path(sys.argv[0]).is_relative_to(os.environ["CLIENT"])
    assert not pathlib.Path.cwd().is_relative_to(pathlib.Path(os.environ["CLIENT"], "code"))
    pathlib.Path(worker, "busy").touch()
    while not pathlib.Path(worker, "../gate").exists():
        time.sleep(0.05)
title = pathlib.Path("src/A.sol").read_text()
json.dump({"findings": [{"id": "1", "title": title}]}, open(sys.argv[1], "w"))
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path, tmp_path_factory):
    """The address, and each worker's process by its folder."""
    home, started = tmp_path_factory.mktemp("cluster"), {}

    def start(name, *words):
        folder = home / name
        folder.mkdir()
        own = {"WORKER": str(folder), "TMPDIR": str(folder), "CLIENT": str(tmp_path)}
        started[folder] = subprocess.Popen(
            ["dask", *words, *LOOPBACK], cwd=folder, env=os.environ | own, start_new_session=True
        )

    try:
        start("scheduler", "scheduler", "--port=0", "--scheduler-file=../at.json")
        until(lambda: (home / "at.json").exists() and (home / "at.json").read_text().endswith("}"))
        address = json.loads((home / "at.json").read_text())["address"]
        for name in ("one", "two"):
            start(name, "worker", address, "--nthreads=1", "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, {folder: started[folder] for folder in (home / "one", home / "two")}
    finally:
        for process in started.values():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def parquet(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.parquet")}


def test_a_cluster_gives_the_local_bytes_though_a_worker_is_killed(cluster):
    address, workers = cluster
    scan = "scanner", ROOT / "data/raw/scanner/secrets.jsonl", "detect-secrets"
    assert run(*scan, out="here").code == 0
    assert run(*scan, out="there", scheduler=address, shard_size=110).code == 0
    assert parquet("there") == parquet("here") != {}

    for name in "abcd":
        write(f"code/{name}/src/A.sol", f"bug {name}")
    data = jsonl("contests.jsonl", [hosted(name, name, f"code/{name}") for name in "abcd"])
    audit = "contest", data, f"auditor:python {write('tools/agent.py', AGENT)} {{output}}"
    assert run(*audit, out="here").pick("exact") == [4]
    Path(".secgauge").rename("forgotten")
    words = ["secgauge", "run", *arguments(*audit, scheduler=address), "--out", "there"]
    with ThreadPoolExecutor() as background:
        running = background.submit(subprocess.run, words, check=True, timeout=300)
        folder, process = next(iter(workers.items()))
        try:
            until(lambda: running.done() or all((each / "busy").exists() for each in workers))
            os.killpg(process.pid, signal.SIGKILL)
        finally:
            (folder / "../gate").touch()
        running.result()
    assert all((each / "busy").exists() for each in workers)
    assert parquet("there") == parquet("here")


def test_a_tools_source_goes_along_and_is_set_up_there(cluster):
    address, workers = cluster
    (next(iter(workers)) / "../gate").touch()
    write("code/a/src/A.sol", "bug a")
    data = jsonl("contests.jsonl", [hosted("a", "a", "code/a")])
    write("tools/audit.py", AGENT)
    imported = f"auditor:python {write('tools/agent.py', 'import audit')} {{output}}"
    assert run("contest", data, imported, scheduler=address).pick("exact") == [1]
    built = {"source": "tools", "setup": "mkdir dist && cp tools/audit.py dist/"}
    done = run("contest", data, "auditor:python dist/audit.py {output}", scheduler=address, **built)
    assert done.pick("exact") == [1]
    assert not Path("dist").exists()
