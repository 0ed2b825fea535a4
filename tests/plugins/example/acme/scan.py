"""A scanner that flags each call of `eval` in a folder, and prints SARIF."""

import json
import sys
from pathlib import Path


def main():
    if sys.argv[1] == "--version":
        print("1.0")
        return
    results = [
        {
            "ruleId": "eval",
            "message": {"text": "Calls eval."},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": path.as_posix()}}}],
        }
        for path in sorted(Path(sys.argv[1]).rglob("*"))
        if path.is_file() and b"eval(" in path.read_bytes()
    ]
    run = {"tool": {"driver": {"name": "acme-scan"}}, "results": results}
    print(json.dumps({"version": "2.1.0", "runs": [run]}))
