"""An adapter for the `command` kind in the pairs track, to copy. docs/models.md gives the protocol.

secgauge run pairs --data data/raw/pairs/security.jsonl --out example \
    --system "command:python3 data/systems/pairs/example/adapter.py"
"""

import json
import sys


def chance_of_yes(source: str, question: str) -> float:
    """Call your own model or tool here."""
    return 0.9 if "shell" in question and "shell=True" in source else 0.4


for line in sys.stdin:
    request = json.loads(line)
    source, questions = request["state"]["source"], request["questions"]
    chances = {name: chance_of_yes(source, text) for name, text in questions.items()}
    print(json.dumps({"id": request["id"], "probabilities": chances}), flush=True)
