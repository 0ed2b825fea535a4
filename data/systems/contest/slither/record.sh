#!/usr/bin/env bash
# Record slither's findings for each starter contest. Run from the repository root.
# Needs python3 with venv, node and npm.
set -euo pipefail
export LC_ALL=C PYTHONHASHSEED=0

here="$PWD/data/systems/contest/slither"
[[ -f "$here/solc-shim.js" ]] || { echo "run this from the repository root" >&2; exit 2; }
tmp="$(mktemp -d)"
trap 'rm -rf "$tmp"' EXIT

python3 -m venv "$tmp/venv"
"$tmp/venv/bin/pip" install --quiet slither-analyzer==0.11.6
npm install --prefix "$tmp" --no-audit --no-fund --loglevel=error solc@0.8.39
install -m 755 "$here/solc-shim.js" "$tmp/solc"
mkdir -p "$here/findings"

for code in data/raw/contest/code/*/; do
  id="$(basename "$code")"
  cp -R "$code" "$tmp/$id"
  # Working inside a copy of the contest keeps the paths in the report relative: src/X.sol.
  (
    cd "$tmp/$id"
    node -e '
      const sources = Object.fromEntries(process.argv.slice(1).map((p) => [p, { urls: [p] }]));
      console.log(JSON.stringify({ language: "Solidity", sources, settings: {} }));
    ' src/*.sol >input.json
    "$tmp/venv/bin/slither" input.json --compile-force-framework solc-json --solc "$tmp/solc" \
      --fail-none --sarif out.sarif
    # slither does not overwrite an existing report.
    mv out.sarif "$here/findings/$id.sarif"
  )
done
