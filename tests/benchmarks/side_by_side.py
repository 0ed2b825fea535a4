"""secgauge beside its peers, on one stub server. Linux only.

python -m tests.benchmarks.side_by_side [ROUNDS]

It installs the peers under .live/, then runs in a network namespace that has only loopback.
"""

import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from secgauge.core.markdown import Grid, one_line
from secgauge.runner.prompts import Prompt
from tests.benchmarks import contenders
from tests.benchmarks.contenders import dvc_repro, inspect_ai, lm_eval, pydantic_evals, secgauge
from tests.benchmarks.timing import median
from tests.support.files import CLASSES, ROOT, jsonl

PORT = 18000
PEERS = (lm_eval, inspect_ai, pydantic_evals)
# The cases, the latency in ms, how many at once, whether all are cached, and who runs.
ROWS = (
    (2000, 200, 256, False, (secgauge, dvc_repro, *PEERS)),
    (2000, 200, 64, False, (secgauge, *PEERS)),
    (20_000, 0, 64, False, (secgauge, lm_eval)),
    (2000, 0, 64, True, (secgauge, lm_eval, inspect_ai)),
    (30, 200, 64, False, (secgauge, *PEERS)),
)


def advisories(count, path):
    """About 500 characters each. The peers get our prompt, already filled in."""
    chance, ours, theirs = random.Random(count), [], []
    template = ROOT / "stages/secgauge/tracks/advisory/prompt.jinja"
    prompt = Prompt(template, ["description"], ["installed", "classes"])
    for number in range(count):
        words = ("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(66))
        answer = {"package": f"pkg{number}", "severity": chance.choice(CLASSES), "action": "patch"}
        text = f"A flaw in pkg{number} is rated {answer['severity']}. {' '.join(words)}."
        ours.append({"id": f"a{number}", "description": text} | answer)
        asked = prompt.render(description=text, installed=None, classes=CLASSES)
        theirs.append({"id": f"a{number}", "prompt": asked, "answer": json.dumps(answer)})
    jsonl(path.with_suffix(".peers.jsonl"), theirs)
    return Path(jsonl(path, ours))


def calls():
    return httpx.get(f"http://127.0.0.1:{PORT}/calls", trust_env=False).json()


def once(contender, data, count, delay, at_once, cached):
    with tempfile.TemporaryDirectory() as name:
        what = data, f"http://127.0.0.1:{PORT}/{delay}/v1", at_once, Path(name), cached
        if cached:
            contender(*what)
        before, took = calls(), contender(*what)
        assert calls() - before == (0 if cached else count), contender.__name__
        return took


def measure(rounds, folder):
    for count, delay, at_once, cached, who in ROWS:
        data = advisories(count, folder / f"{count}.jsonl")
        runs = [
            [once(it, data, count, delay, at_once, cached) for it in who] for _ in range(rounds)
        ]
        times = dict(zip(who, map(median, zip(*runs, strict=True)), strict=True))
        best = min(took for it, took in times.items() if it in PEERS)
        rows = [
            [it.__name__, took, f"{best.seconds / took.seconds:.2f}"] for it, took in times.items()
        ]
        title = f"{count} cases, {'cached' if cached else f'{delay} ms, {at_once} at once'}"
        print(
            Grid([title, "median", "times the best peer"], rows).render(one_line), "\n", flush=True
        )


def main(rounds="3", isolated=False):
    if not isolated:
        contenders.install()
        inside = f'ip link set lo up && "$0" -m {__spec__.name} "$1" isolated'
        os.execvp("unshare", ["unshare", "-rn", "sh", "-c", inside, sys.executable, rounds])
    with subprocess.Popen([sys.executable, Path(__file__).with_name("stub.py"), str(PORT)]) as stub:
        try:
            while stub.poll() is None:
                with suppress(httpx.ConnectError):
                    calls()
                    break
                time.sleep(0.1)
            with tempfile.TemporaryDirectory() as name:
                measure(int(rounds), Path(name))
        finally:
            stub.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
