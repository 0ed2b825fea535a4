"""How each tool is installed, and told to triage a file of advisories."""

import json
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.timing import timed
from tests.support.files import ROOT, write
from tests.support.workspace import Workspace

HOME, TASKS = ROOT / ".live/peers", Path(__file__).with_name("peers")
PACKAGES = {
    "lm-eval": ["lm-eval[api]==0.4.13"],
    "inspect-ai": ["inspect-ai==0.3.299", "openai"],
    "pydantic-evals": ["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]==2.85.0"],
}


def install():
    for name, packages in PACKAGES.items():
        if not (HOME / name).exists():
            subprocess.run([sys.executable, "-m", "venv", HOME / name], check=True)
        subprocess.run([HOME / name / "bin/pip", "install", "--quiet", *packages], check=True)


def secgauge(data, url, at_once, folder, cache):
    words = ["secgauge", "run", "advisory", "--data", data, "--system", "openai:m", "--out", "out"]
    words += ["--set", f"base_url={url}", "--set", f"concurrency={at_once}"]
    return timed(words, folder, r"openai +\| 0.000")


def dvc_repro(data, url, at_once, folder, cache):
    workspace = Workspace(folder / "workspace")
    timed(["secgauge", "init", workspace.path, "--track", "advisory"], folder)
    write(workspace / "data/raw/d.jsonl", data.read_bytes())
    model = {"kind": "openai", "model": "m", "base_url": url, "concurrency": at_once}
    workspace.keep_only(
        "advisory", datasets={"d": {"path": "data/raw/d.jsonl"}}, systems={"m": model}
    )
    took = timed(["dvc", "repro"], workspace.path)
    assert workspace.metrics("advisory/d/m")["triage_cost"] == 0
    return took


def lm_eval(data, url, at_once, folder, cache):
    task = {
        "task": "triage",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data.with_suffix(".peers.jsonl"))}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "answer",
        "generation_kwargs": {"until": ["</s>"], "do_sample": False},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    write(folder / "triage.yaml", json.dumps(task))
    model = (
        f"model=m,base_url={url}/chat/completions,num_concurrent={at_once},tokenizer_backend=None"
    )
    words = [HOME / "lm-eval/bin/lm-eval", "run", "--model", "local-chat-completions"]
    words += ["--model_args", model, "--tasks", "triage.yaml", "--apply_chat_template"]
    words += ["--use_cache", "cache/answers"] * cache
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(folder / "hf")}
    return timed(words, folder, r"exact_match\|.*\| +1\|", **offline)


def inspect_ai(data, url, at_once, folder, cache):
    write(folder / "task.py", (TASKS / "inspect_task.py").read_text())
    words = [HOME / "inspect-ai/bin/inspect", "eval", "task.py", "--model", "openai-api/stub/m"]
    words += ["-T", f"data={data.with_suffix('.peers.jsonl')}", "-T", f"cache={cache}"]
    words += ["--max-connections", at_once, "--display", "plain"]
    places = {"XDG_CACHE_HOME": str(folder), "XDG_DATA_HOME": str(folder)}
    return timed(words, folder, r"mean +1\.000", STUB_BASE_URL=url, STUB_API_KEY="none", **places)


def pydantic_evals(data, url, at_once, folder, cache):
    words = [HOME / "pydantic-evals/bin/python", TASKS / "pydantic_task.py"]
    words += [data.with_suffix(".peers.jsonl"), url, at_once]
    return timed(words, folder, "accuracy 1.0 failures 0")
