"""A workspace's CI files: secgauge's own, with the lines that install the user's tools."""

import json
import logging
import os
import re
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path

from secgauge.core.files import read_text
from secgauge.pipeline.places import repository
from secgauge.tracks.settings import TrackSettings
from secgauge.workspace.starter import root
from secgauge.workspace.tools import install_commands

_TEMPLATES = {"github": Path(".github/workflows/secgauge.yml"), "gitlab": Path("ci/gitlab-ci.yml")}
_GITLAB = Path(".gitlab-ci.yml")
_INSTALL_LINES = re.compile(
    r"^(?P<start>(?P<indent> *)# secgauge: start.*\n)(?s:.*?)(?P<end> *# secgauge: end)", re.M
)

log = logging.getLogger(__name__)


def place(service: str) -> Path:
    """CI reads it from the repository's top. A workspace in a subfolder adds its name."""
    path, folder = _TEMPLATES[service], _folder()
    if folder.parts:
        path = path.with_stem("-".join([path.stem, *folder.parts]))
    return Path(os.path.relpath(repository() / path))


def _folder() -> Path:
    return Path.cwd().relative_to(repository())


def new_files(service: str) -> dict[Path, str]:
    """The files for GitHub or GitLab, for this Python. `renewed` fills in their install lines."""
    text = read_text(root() / _TEMPLATES[service])
    text = re.sub(r'(python:|python-version: ")3\.\d+', rf"\g<1>3.{sys.version_info.minor}", text)
    text = text.replace('WORKSPACE: "."', f"WORKSPACE: {json.dumps(_folder().as_posix())}")
    files = {place(service): text}
    if service == "gitlab":
        main = Path(os.path.relpath(repository() / _GITLAB))
        name = place(service).resolve().relative_to(repository()).as_posix()
        if not main.exists():
            files[main] = f"include: {name}\n"
        elif name not in read_text(main):
            log.warning("%s is yours, and was kept; add %s to its `include`", main, name)
    return files


def renewed(params: Mapping[str, TrackSettings]) -> dict[Path, str]:
    """The text of each workflow that marks its install lines, with those that `params` needs."""
    texts = {}
    for path in filter(Path.exists, map(place, _TEMPLATES)):
        text = read_text(path)
        if found := _INSTALL_LINES.search(text):
            lines = textwrap.indent("\n".join([*install_commands(params), ""]), found["indent"])
            texts[path] = text[: found.end("start")] + lines + text[found.start("end") :]
    return texts
