"""The files of a new workspace, made from the repository's own."""

import re
import sys
from collections.abc import Collection
from pathlib import Path

from secgauge import tracks
from secgauge.core.files import read_text
from secgauge.pipeline import installed
from secgauge.pipeline.params import PARAMS, read_yaml
from secgauge.workspace.editing import put

PIPELINE = Path("dvc.yaml")
CI = {"github": ".github/workflows/secgauge.yml", "gitlab": "ci/gitlab-ci.yml"}

_COPIED = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes", ".gitignore")
_GITLAB = ".gitlab-ci.yml"
CONFIGURATION = (*_COPIED, _GITLAB)
"""Files that a repository may well have already."""

_PINS_HEADER = "# What this workspace runs on. `secgauge upgrade` keeps the lines that you add.\n"


def root() -> Path:
    """A wheel carries the files beside the package, as pyproject.toml lists them."""
    packed = installed.PACKAGE.with_name("secgauge_starter")
    return packed if packed.is_dir() else installed.PACKAGE.parents[1]


def files(started: Collection[str], ci: str | None) -> dict[str, bytes]:
    """With the starter data and systems of the `started` tracks, and the other tracks off."""
    found = {name: (root() / name).read_bytes() for name in _COPIED}
    if ci:
        found[CI[ci]] = _workflow(CI[ci]).encode()
    if ci == "gitlab":
        found[_GITLAB] = f"include: {CI[ci]}\n".encode()
    # DVC refuses a dependency that does not exist, and git keeps no empty folder.
    found["data/systems/.gitkeep"] = b""
    for track in started:
        found |= _folder(f"data/raw/{track}") | _folder(f"data/systems/{track}")
    texts = {
        PARAMS: _params(started),
        PIPELINE: pipeline(),
        installed.PINS: installed.repinned(_PINS_HEADER),
    }
    return found | _scripts(found) | {str(path): text.encode() for path, text in texts.items()}


def pipeline() -> str:
    """The repository's dvc.yaml, watching the installed package in place of stages/."""
    text = read_text(root() / PIPELINE)
    text = put(text, ["vars", 0, "code"], installed.CODE.as_posix(), PIPELINE)
    # DVC would delete an output that does not persist, and this one is the package's own file.
    marker = {installed.MARKER.as_posix(): {"cache": False, "persist": True}}
    locate = {"cmd": "secgauge stage locate", "outs": [marker]}
    return put(text, ["stages", "locate"], locate, PIPELINE)


def switch_off(params: str, track: str) -> str:
    return put(params, [track], {"datasets": {}, "systems": {}}, PARAMS)


def _workflow(name: str) -> str:
    """A workspace is no package, and its pins were chosen for this Python."""
    text = read_text(root() / name)
    text = re.sub(r"pip install .*requirements\.lock.*", "pip install -r requirements.lock", text)
    return re.sub(r'(python:|python-version: ")3\.\d+', rf"\g<1>3.{sys.version_info.minor}", text)


def _params(started: Collection[str]) -> str:
    text = read_text(root() / PARAMS)
    for track in tracks.TRACKS:
        if track not in started:
            text = switch_off(text, track)
    for track, section in read_yaml(text, PARAMS).items():
        places = {("systems", name): system for name, system in section["systems"].items()}
        for keys, tool in (places | {(key,): value for key, value in section.items()}).items():
            # pip may have chosen a later scanner than the one that the repository pins.
            pinned = isinstance(tool, dict) and "version" in tool
            if pinned and (version := installed.installed_version(tool["kind"])):
                text = put(text, [track, *keys, "version"], version, PARAMS)
    return text


def _folder(name: str) -> dict[str, bytes]:
    return {
        path.relative_to(root()).as_posix(): path.read_bytes()
        for path in sorted((root() / name).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def _scripts(shipped: dict[str, bytes]) -> dict[str, bytes]:
    """Those that a recording's script runs, and those that they name in turn."""
    scripts, needed = _folder("scripts"), dict[str, bytes]()
    callers = [content for name, content in shipped.items() if name.endswith((".sh", ".py"))]
    for caller in callers:
        for name, content in scripts.items():
            if name not in needed and re.search(rf"\b{Path(name).stem}\b".encode(), caller):
                needed[name] = content
                callers.append(content)
    return needed
