#!/usr/bin/env bash
# Records SmolLM2-135M-Instruct's audits of the starter contests, a file at a time.
# Run it from the repository's root, with .venv active.
set -euo pipefail
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
python scripts/local_models.py secgauge run contest \
    --data data/raw/contest \
    --system openai:smollm2-135m-instruct \
    --set base_url=http://127.0.0.1:18080/v1 \
    --set temperature=0 --set seed=0 --set max_tokens=500 --set concurrency=1 \
    --out "$out"
cp "$out/responses.jsonl" data/systems/contest/smollm2/responses.jsonl
