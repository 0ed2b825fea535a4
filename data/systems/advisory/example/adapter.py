"""An adapter for the `command` kind, to copy. docs/models.md gives the protocol.

secgauge run advisory --data data/raw/advisory/starter.jsonl --out example \
    --system "command:python3 data/systems/advisory/example/adapter.py"
"""

import json
import re
import sys


def answer(prompt: str) -> str:
    """Call your own model or tool here."""
    quoted = re.search(r"`([^`\s]+)`", prompt)
    severity = "critical" if "code execution" in prompt else "moderate"
    return json.dumps({"package": quoted and quoted[1], "severity": severity, "action": "patch"})


for line in sys.stdin:
    request = json.loads(line)
    reply = {"id": request["id"], "text": answer(request["messages"][-1]["text"])}
    print(json.dumps(reply), flush=True)
