#!/usr/bin/env bash
# Records SmolLM2-135M-Instruct's answers to the starter advisories.
# Run it from the repository's root, with .venv active.
set -euo pipefail
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
python scripts/local_models.py secgauge run advisory \
    --data data/raw/advisory/starter.jsonl \
    --system openai:smollm2-135m-instruct \
    --set base_url=http://127.0.0.1:18080/v1 \
    --set temperature=0 --set seed=0 --set max_tokens=200 --set concurrency=1 \
    --out "$out"
cp "$out/responses.jsonl" data/systems/advisory/smollm2/responses.jsonl
