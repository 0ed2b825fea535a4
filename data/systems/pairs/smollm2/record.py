"""Records SmolLM2-135M-Instruct's logprobs on the starter pairs, through Ollama.

Run it from the repository's root, with .venv active.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, "scripts")
from local_models import MODEL, ollama

# On a busy machine one thread is the fastest. `extra` replaces all of Ollama's options.
OPTIONS = "extra.options={num_ctx: 8192, num_predict: 1, temperature: 0, num_thread: 1}"
# All the security pairs would make the recording twice as large.
DATASETS = {"bug": [], "lint": [], "security": ["--set", "only=python"]}

subprocess.run([sys.executable, "scripts/local_models.py", "install"], check=True)
answers = set()
with ollama() as url, TemporaryDirectory() as out:
    for name, choice in DATASETS.items():
        words = ["secgauge", "run", "pairs", "--data", f"data/raw/pairs/{name}.jsonl", *choice]
        words += ["--system", f"ollama:{MODEL}", "--set", f"base_url={url}", "--set", OPTIONS]
        subprocess.run([*words, "--set", "concurrency=1", "--out", out], check=True)
        header, *lines = Path(out, "responses.jsonl").read_bytes().splitlines(keepends=True)
        answers.update(lines)
Path(__file__).with_name("responses.jsonl").write_bytes(header + b"".join(sorted(answers)))
