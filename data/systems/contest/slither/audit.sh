#!/usr/bin/env bash
# slither as an `auditor`, for code under src/ that imports nothing: bash audit.sh {output}
# Needs slither, node, and a solc on PATH.
set -euo pipefail
export LC_ALL=C PYTHONHASHSEED=0
node -e '
  const sources = Object.fromEntries(process.argv.slice(1).map((p) => [p, { urls: [p] }]));
  console.log(JSON.stringify({ language: "Solidity", sources, settings: {} }));
' src/*.sol >input.json
slither input.json --compile-force-framework solc-json --fail-none --sarif "$1"
