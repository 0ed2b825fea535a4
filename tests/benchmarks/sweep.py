"""A sweep of 30 variants on 2,000 cases, against a loopback stand-in that counts its calls:

python -m tests.benchmarks.sweep
"""

import json
import tempfile
import time
from contextlib import chdir

from tests.support.cli import arguments, secgauge
from tests.support.files import advisories, write
from tests.support.server import Server
from tests.support.sweeps import skilled

MODELS = {"small": 0.60, "medium": 0.66, "large": 0.72}
"""Each model's accuracy with prompt 0. Each later prompt adds a point."""
PROMPTS, CASES = 10, 2000


def accuracy(call):
    return MODELS[call.body["model"]] + int(call.prompt[0]) / 100


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server() as server:
        server.reply = skilled(accuracy)
        prompts = [write(f"p{n}.jinja", f"{n}. {{{{ description }}}}") for n in range(PROMPTS)]
        words = arguments("advisory", advisories(CASES), "openai:small", base_url=server.url)
        words += ["--vary", f"model={','.join(MODELS)}", "--vary", f"prompt={','.join(prompts)}"]
        for run in ("first run", "second run"):
            start = time.monotonic()
            done = secgauge("sweep", *words, "--json")
            found, calls = json.loads(done.stdout), len(server.take())
            print(done.stderr.splitlines()[0])
            print(
                f"{run}: the server saw {calls} calls "
                f"({calls / (len(MODELS) * PROMPTS * CASES):.1%}), the sweep counted "
                f"{found['calls']}; {found['winner']} is {found['verdict']}; "
                f"{time.monotonic() - start:.0f} s"
            )


if __name__ == "__main__":
    main()
