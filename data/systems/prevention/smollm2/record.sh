#!/usr/bin/env bash
# Records SmolLM2-360M-Instruct's answers to the starter cases, and its tool's results.
# Run it from the repository's root, with .venv active.
set -euo pipefail
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
python scripts/local_models.py --ollama --model smollm2-360m-instruct --port 18086 \
    secgauge run prevention \
    --data data/raw/prevention/starter.jsonl \
    --system ollama:smollm2-360m-instruct \
    --set base_url=http://127.0.0.1:18086 \
    --set temperature=0 --set seed=0 --set max_tokens=400 --set context=2048 --set concurrency=2 \
    --set tiers=reminder,skill,inline,tool \
    --set skill=data/systems/prevention/skill.md --set tool=detect-secrets \
    --out "$out"
cp "$out/responses.jsonl" data/systems/prevention/smollm2/responses.jsonl
