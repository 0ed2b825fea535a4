#!/usr/bin/env bash
# Records bandit's findings on the starter's Python security pairs.
# Run it from the repository's root, with .venv active.
set -euo pipefail
python scripts/local_scanners.py bandit
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
secgauge run pairs --data data/raw/pairs/security.jsonl --set only=python \
    --system bandit --set executable=.live/bin/bandit --out "$out"
cp "$out/responses.jsonl" data/systems/pairs/bandit/responses.jsonl
