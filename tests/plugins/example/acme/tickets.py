import tomllib
from pathlib import Path


def read(path: Path):
    for name, ticket in tomllib.loads(path.read_text("utf-8")).items():
        record = {
            "id": name,
            "description": ticket["text"],
            "package": ticket["component"],
            "severity": ticket["priority"],
        }
        yield f"{path}, ticket {name}", record
