"""Content digests, which depend on neither the machine nor a file's place."""

import hashlib
import json
from pathlib import Path

_LITTER = {"__pycache__", ".DS_Store"}
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def digest(value: object) -> str:
    """The digest of any JSON value."""
    return digest_bytes(_CANONICAL.encode(value).encode())


def digest_path(path: Path) -> str:
    """The digest of a file's bytes, or of a folder's names and bytes."""
    if path.is_dir():
        return digest({p.name: digest_path(p) for p in path.iterdir() if p.name not in _LITTER})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def short(full: str) -> str:
    """As much of a digest as a signature shows."""
    return full[:8]
