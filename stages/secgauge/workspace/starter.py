"""A new workspace's params.yaml and starter data, made from the repository's own."""

import re
from collections.abc import Collection
from pathlib import Path

from secgauge import tracks
from secgauge.core.files import read_text
from secgauge.core.yaml_editing import put, remove
from secgauge.pipeline import installed
from secgauge.pipeline.layout import RAW
from secgauge.pipeline.params import EMPTY_TRACK, PARAMS, read_yaml
from secgauge.tracks.settings import SYSTEMS

SCHEMA = Path("secgauge.schema.json")
"""The JSON Schema of a workspace's params.yaml, whose first line names it for editors."""
OWN_SCHEMA = "$schema=schemas/params.json"
"""How secgauge's own params.yaml names its schema, as do workspaces that have all of schemas/."""

_DEMO_MODEL = "smollm2"


def root() -> Path:
    """A wheel carries the files beside the package, as pyproject.toml lists them."""
    packed = installed.PACKAGE.with_name("secgauge_starter")
    return packed if packed.is_dir() else installed.PACKAGE.parents[1]


def files(started: Collection[str], demo_model: bool) -> dict[Path, bytes]:
    """The starter data and systems of these tracks, with the scripts that record them again."""
    found: dict[Path, bytes] = {}
    for track in started:
        found |= _folder(RAW / track) | _folder(SYSTEMS / track)
    if not demo_model:
        found = {path: content for path, content in found.items() if _DEMO_MODEL not in path.parts}
    return found | _scripts(found)


def params(chosen: Collection[str], started: bool, demo_model: bool) -> str:
    """A section for each chosen track: the starter's if `started`, or else an empty one."""
    text = read_text(root() / PARAMS).replace(OWN_SCHEMA, f"$schema={SCHEMA}")
    text = remove(text, [[track] for track in tracks.TRACKS if track not in chosen], PARAMS)
    for track, section in read_yaml(text, PARAMS).items():
        if not started:
            text = put(text, [track], EMPTY_TRACK, PARAMS)
            continue
        places = {("systems", name): system for name, system in section["systems"].items()}
        for keys, tool in (places | {(key,): value for key, value in section.items()}).items():
            # pip may have chosen a later scanner than the one that the repository pins.
            pinned = isinstance(tool, dict) and "version" in tool
            if pinned and (version := installed.installed_version(tool["kind"])):
                text = put(text, [track, *keys, "version"], version, PARAMS)
        if not demo_model and list(section["systems"]) == [_DEMO_MODEL]:
            text = put(text, [track, "systems"], {}, PARAMS)
        elif not demo_model and _DEMO_MODEL in section["systems"]:
            text = remove(text, [[track, "systems", _DEMO_MODEL]], PARAMS)
    return text.rstrip("\n") + "\n"


def _folder(name: Path) -> dict[Path, bytes]:
    return {
        path.relative_to(root()): path.read_bytes()
        for path in sorted((root() / name).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def _scripts(shipped: dict[Path, bytes]) -> dict[Path, bytes]:
    """Those that a recording's script runs, and those that they name in turn."""
    scripts, needed = _folder(Path("scripts")), dict[Path, bytes]()
    callers = [content for path, content in shipped.items() if path.suffix in (".sh", ".py")]
    for caller in callers:
        for path, content in scripts.items():
            if path not in needed and re.search(rf"\b{path.stem}\b".encode(), caller):
                needed[path] = content
                callers.append(content)
    return needed
