"""Digests of the package's files that ignore comments, docstrings and layout."""

import ast
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from secgauge.core.digest import digest, digest_path
from secgauge.core.files import json_bytes, write_files


def file_digests(files: Iterable[Path], cache: Path) -> dict[Path, str]:
    """A digest of what each Python file does, and of any other file's bytes.

    Parsing is slow, so `cache` keeps each Python file's digest under the digest of its bytes.
    """
    cached: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        cached = json.loads(cache.read_bytes())
    # A change to this module may change every digest.
    method = digest_path(Path(__file__))
    digests, used = {}, {}
    for file in files:
        digests[file] = digest_path(file)
        if file.suffix == ".py":
            key = method + digests[file]
            used[key] = cached.get(key) or digest(_outline(ast.parse(file.read_bytes(), file)))
            digests[file] = used[key]
    if used != cached:
        write_files(cache.parent, {cache.name: json_bytes(used)})
    return digests


def _outline(node: object) -> object:
    """A syntax tree as JSON. Unlike `ast.dump`, it is the same on every version of Python."""
    match node:
        case ast.Constant(value):
            return ascii(value)
        case ast.JoinedStr(parts):
            # Some versions put empty strings between the parts of an f-string.
            return {"f": [each for each in map(_outline, parts) if each != ascii("")]}
        case ast.AST():
            # Later versions add fields, which are empty in code that earlier ones can run.
            fields = {name: _outline(value) for name, value in ast.iter_fields(node)}
            return [type(node).__name__, {name: value for name, value in fields.items() if value}]
        case list():
            return [_outline(each) for each in node if not _is_docstring(each)]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
