#!/usr/bin/env bash
# Records one real scanner's findings on the starter fixtures: record.sh TOOL
# Run it from the repository's root, with .venv active.
set -euo pipefail
tool=${1:?name a tool: gitleaks, trivy, checkov, bandit or osv-scanner}
options=(--system "$tool" --set "executable=.live/bin/$tool")
case $tool in
    gitleaks) families=(secrets) ;;
    trivy) families=(secrets dockerfile) ;;
    checkov) families=(secrets dockerfile actions) ;;
    bandit) families=(projects) ;;
    osv-scanner)
        families=(dependencies)
        options+=(--set database=data/systems/scanner/osv-records.jsonl)
        ;;
    *) echo "no recording is kept of $tool" >&2 && exit 2 ;;
esac
python scripts/local_scanners.py "$tool"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
mkdir -p "data/systems/scanner/$tool"
for family in "${families[@]}"; do
    secgauge run scanner --data "data/raw/scanner/$family.jsonl" "${options[@]}" --out "$out"
    cp "$out/responses.jsonl" "data/systems/scanner/$tool/$family.jsonl"
done
