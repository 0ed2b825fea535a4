#!/usr/bin/env bash
# Records slither's findings for each starter contest. Run it from the repository's root.
set -euo pipefail
here="$PWD/data/systems/contest/slither"
python3 scripts/local_scanners.py slither solc
export PATH="$PWD/.live/bin:$PATH"
tmp="$(mktemp -d)"
trap 'rm -rf "$tmp"' EXIT

for code in data/raw/contest/code/*/; do
  id="$(basename "$code")"
  cp -R "$code" "$tmp/$id"
  # slither does not overwrite a report.
  (cd "$tmp/$id" && bash "$here/audit.sh" out.sarif && mv out.sarif "$here/findings/$id.sarif")
done
