"""Making a workspace, and bringing one up to the installed secgauge."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text, write_files
from secgauge.core.git import git
from secgauge.pipeline import installed
from secgauge.pipeline.params import PARAMS, read_params, read_yaml
from secgauge.workspace import schemas, starter
from secgauge.workspace.editing import put, save
from secgauge.workspace.starter import PIPELINE
from secgauge.workspace.undo import removed_on_failure

log = logging.getLogger(__name__)


@contextmanager
def created(folder: Path, started: Collection[str], ci: str | None) -> Iterator[None]:
    """Work inside a new workspace, which is removed again if that work fails."""
    files = starter.files(started, ci) | schemas.files()
    present = [name for name in files if os.path.lexists(folder / name)]
    for name in sorted(present, key=lambda name: name.count("/")):
        if name not in starter.CONFIGURATION:
            raise BadInput(f"{folder / name} exists, and is never overwritten; use another folder")
    new = {name: content for name, content in files.items() if name not in present}
    with removed_on_failure(folder / name for name in (*new, ".git")):
        write_files(folder, new)
        with chdir(folder):
            _ensure_repository()
            yield
            for name in present:
                _note_kept(name, files[name].decode())
            if ci and not Path(".git").exists():
                log.warning(
                    "CI reads %s from the repository's top; move it, and run its steps in %s",
                    *(starter.CI[ci], folder),
                )
    _note_source()


def upgrade() -> list[str]:
    """The files that had to change. The user's own stages, settings and requirements stay."""
    params, pipeline = read_params(), read_text(PIPELINE)
    stages = (read_yaml(pipeline, PIPELINE) or {}).get("stages", {})
    if "locate" not in stages:
        raise BadInput(f"`secgauge init` did not make this {PIPELINE}; upgrade it with git")
    for name, stage in read_yaml(starter.pipeline(), PIPELINE)["stages"].items():
        if stages.get(name) != stage:
            pipeline = put(pipeline, ["stages", name], stage, PIPELINE)
    for track in tracks.TRACKS:
        if track not in read_yaml(params, PARAMS):
            params = starter.switch_off(params, track)
    texts = {
        PIPELINE: pipeline,
        PARAMS: params,
        installed.PINS: installed.repinned(read_text(installed.PINS)),
    }
    changed = [path for path, text in texts.items() if text != read_text(path)]
    for path in changed:
        save(path, texts[path])
    generated = {
        name: content
        for name, content in schemas.files().items()
        if not Path(name).exists() or Path(name).read_bytes() != content
    }
    write_files(Path(), generated)
    installed.link()
    _note_source()
    return [*map(str, changed), *generated]


def _ensure_repository() -> None:
    """The folder may be part of a larger repository, unless that one ignores it."""
    enclosed = git("rev-parse", "--show-toplevel") and not git("check-ignore", str(PARAMS))
    if not enclosed and git("init", "--quiet") is None:
        raise BadInput(f"`git init` fails in {Path.cwd()}; run it there to see why")


def _note_kept(name: str, ours: str) -> None:
    theirs = [line.strip() for line in Path(name).read_text("utf-8", "replace").splitlines()]
    lines = (line.strip() for line in ours.splitlines() if not line.startswith("#"))
    if lacking := [f"`{line}`" for line in lines if line not in theirs]:
        log.warning("%s is yours, and was kept; add to it: %s", name, ", ".join(lacking))


def _note_source() -> None:
    if "file://" in installed.source():
        log.warning(
            "%s names secgauge by a path of this machine; for teammates and CI, put its URL there",
            installed.PINS,
        )
