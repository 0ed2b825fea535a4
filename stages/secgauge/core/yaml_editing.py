"""Changing one value in YAML text, and no other character.

A round trip through a YAML library would move comments and undo the user's layout.
"""

import textwrap
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text, write_files
from secgauge.core.yaml_text import read_yaml

Keys = Sequence[str | int]


def put(text: str, keys: Keys, value: Any, name: object) -> str:
    """`text` with `value` at `keys`. A new key goes after the last of its neighbours."""
    expected = holder = read_yaml(text, name)
    for key in keys[:-1]:
        holder = holder[key] if isinstance(key, int) else holder.setdefault(key, {})
        if not isinstance(holder, dict | list):
            raise BadInput(f"{name}: {key} has no keys inside it; set it as a whole")
    holder[keys[-1]] = value
    edited = _put(text if text.endswith("\n") else f"{text}\n", keys, value)
    try:
        if read_yaml(edited, name) == expected:
            return edited
    except BadInput:
        pass
    place = ".".join(map(str, keys))
    raise BadInput(f"{name}: {place} cannot be edited safely; remove YAML anchors and aliases")


def remove(text: str, places: Sequence[Keys], name: object) -> str:
    """`text` without these keys of block mappings, their values and the blank line after each."""
    expected, top = read_yaml(text, name), YAML(typ="safe", pure=True).compose(text)
    spans = []
    for keys in places:
        holder, node = expected, top
        for key in keys[:-1]:
            holder = holder[key]
        del holder[keys[-1]]
        for key in keys:
            key_node, node = next(pair for pair in node.value if pair[0].value == key)
        start = key_node.start_mark.index - key_node.start_mark.column
        end = text.index("\n", _end(node) - 1) + 1
        spans.append((start, end + 1 if text.startswith("\n", end) else end))
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    if read_yaml(text, name) != expected:
        raise BadInput(f"{name} cannot be edited safely; write its mappings as indented blocks")
    return text


def save(path: Path, text: str) -> None:
    """With the line ends that the file has."""
    ending = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    write_files(path.parent, {path.name: text.replace("\n", ending).encode()})


def save_changed(texts: Mapping[Path, str]) -> list[Path]:
    """Save each text that differs from its file's. Returns those files."""
    changed = [path for path, text in texts.items() if not path.exists() or text != read_text(path)]
    for path in changed:
        save(path, texts[path])
    return changed


def _put(text: str, keys: Keys, value: Any) -> str:
    node = YAML(typ="safe", pure=True).compose(text)
    key_node, in_flow = None, False
    for depth, key in enumerate(keys):
        if isinstance(key, int):
            node = node.value[key]
            continue
        found = [pair for pair in node.value if pair[0].value == key]
        if not found:
            for inner in reversed(keys[depth + 1 :]):
                value = {inner: value}
            if node.flow_style and (node.value or in_flow or key_node is None):
                spot = _end(node.value[-1][1]) if node.value else node.start_mark.index + 1
                entry = ", " * bool(node.value) + _dump({key: value}, flow=True)[1:-2]
                return text[:spot] + entry + text[spot:]
            return _insert(text, key_node, node, _dump({key: value}, flow=False))
        in_flow = bool(node.flow_style)
        key_node, node = found[0]
    assert key_node
    colon = text.index(":", key_node.end_mark.index) + 1
    new = _dump({"_": value}, in_flow).strip().removeprefix("{").removeprefix("_:")
    new = new[:-1] if in_flow else new.replace("\n", "\n" + " " * key_node.start_mark.column)
    end = colon + len(text[colon : _end(node)].rstrip())
    return text[:colon] + new + text[end:]


def _insert(text: str, key: Node | None, mapping: MappingNode, entry: str) -> str:
    if mapping.value:
        column, end = mapping.value[0][0].start_mark.column, _end(mapping) - 1
    else:
        assert key
        column, end = key.start_mark.column + 2, len(text[: mapping.start_mark.index].rstrip(" "))
        text = text[:end] + text[mapping.end_mark.index :]
    spot = text.index("\n", end) + 1
    return text[:spot] + textwrap.indent(entry, " " * column) + text[spot:]


def _end(node: Node) -> int:
    """A block's own end mark lies beyond the comments that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:  # type: ignore[attr-defined]
        return int(node.end_mark.index)
    return _end(node.value[-1] if isinstance(node, SequenceNode) else node.value[-1][1])


def _dump(value: Any, flow: bool) -> str:
    yaml, sink = YAML(), StringIO()
    yaml.width = 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2 * (not flow))
    yaml.dump(_styled(value, flow), sink)
    return sink.getvalue()


def _styled(value: Any, flow: bool) -> Any:
    styled: Any
    if isinstance(value, dict):
        styled = CommentedMap({key: _styled(item, flow) for key, item in value.items()})
    elif isinstance(value, list):
        flow |= not any(isinstance(item, dict) or _breaks_flow(item) for item in value)
        styled = CommentedSeq(_styled(item, flow) for item in value)
    elif isinstance(value, str) and (not value.isprintable() or (flow and _breaks_flow(value))):
        return DoubleQuotedScalarString(value)
    else:
        return value
    if flow:
        styled.fa.set_flow_style()
    return styled


def _breaks_flow(value: Any) -> bool:
    """Between brackets, DVC reads a URL only in quotes, and `dvc exp run -S` drops the quotes."""
    return bool({":", "?"} & set(str(value)))
