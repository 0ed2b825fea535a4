"""An adapter for the `command` kind, to copy. docs/models.md gives the protocol.

secgauge run advisory --data data/raw/advisory/starter.jsonl --out example \
    --system "command:python3 data/systems/advisory/example/adapter.py" --set reads_system=true
"""

import json
import re
import sys


def answer(system: str, prompt: str) -> str:
    """Call your own model or tool here, with `system` as its system prompt."""
    prompt = f"{system}\n\n{prompt}"
    quoted = re.search(r"`([^`\s]+)`", prompt)
    severity = "critical" if "code execution" in prompt else "moderate"
    return json.dumps({"package": quoted and quoted[1], "severity": severity, "action": "patch"})


for line in sys.stdin:
    request = json.loads(line)
    text = answer(request.get("system", ""), request["messages"][-1]["text"])
    reply = {"id": request["id"], "text": text}
    print(json.dumps(reply), flush=True)
