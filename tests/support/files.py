"""Small inputs for tests."""

import json
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CLASSES = ("low", "moderate", "high", "critical")


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def jsonl(name, records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def advisory(number, **changes):
    """A record whose text gives its answer away, so that a stand-in model can be right."""
    severity = CLASSES[number % 4]
    return {
        "id": f"a{number:03}",
        "description": f"Flaw in pkg{number}, class {severity}.",
        "package": f"pkg{number}",
        "severity": severity,
        "action": "patch",
    } | changes


def advisories(count, name="advisories.jsonl"):
    return jsonl(name, map(advisory, range(count)))


def sarif(name, results, tool="tool", rules=(), **run):
    log = {"runs": [{"tool": {"driver": {"name": tool, "rules": rules}}, "results": results} | run]}
    return write(name, json.dumps(log))


def result(uri, rule="rule", line=1, end=None, **more):
    region = {"region": {"startLine": line, "endLine": end}} if line else {}
    place = {"artifactLocation": {"uri": uri}} | region
    return {"ruleId": rule, "locations": [{"physicalLocation": place}]} | more


def snapshot(*folders):
    return {p: p.read_bytes() for f in folders for p in Path(f).rglob("*") if p.is_file()}
