"""Making a workspace, and bringing one up to the installed secgauge."""

import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import json_bytes, read_text, write_files
from secgauge.core.git import git
from secgauge.core.yaml_editing import put, save_changed
from secgauge.pipeline import installed
from secgauge.pipeline.dvc_file import PIPELINE, read_pipeline, staged_tracks, watching
from secgauge.pipeline.layout import METRICS, OUT, RAW
from secgauge.pipeline.lock import LOCK
from secgauge.pipeline.params import (
    EMPTY_TRACK,
    PARAMS,
    load_params,
    parse_params,
    read_params,
    read_yaml,
)
from secgauge.tracks.settings import SYSTEMS
from secgauge.workspace import schemas, stages, starter, workflows
from secgauge.workspace.git_files import GITIGNORE, append_lines, is_ignored, unignore
from secgauge.workspace.undo import undone_on_failure

_DVC_CONFIG = Path(".dvc/config")
_PINS_HEADER = "# What this workspace runs on. `secgauge upgrade` keeps the lines that you add.\n"

log = logging.getLogger(__name__)


@contextmanager
def created(folder: Path, chosen: Collection[str], started: bool, ci: str | None) -> Iterator[None]:
    """Work inside a new workspace, which is removed again if that work fails.

    It has stages for the `chosen` tracks and, if `started`, their starter data and systems.
    """
    with undone_on_failure([folder / ".git"]):
        folder.mkdir(parents=True, exist_ok=True)
        with chdir(folder):
            is_new = _ensure_repository()
            # The small model's recordings are a demonstration, and no part of a team's repository.
            files = starter.files(chosen if started else [], demo_model=is_new)
            texts = {PARAMS: starter.params(chosen, started, demo_model=is_new)}
            texts |= workflows.new_files(ci) if ci else {}
            texts[PIPELINE] = stages.new_pipeline(chosen)
            files |= {path: text.encode() for path, text in texts.items()}
            files[starter.SCHEMA] = _params_schema()
            _refuse_taken(folder, files, chosen)
            pins = installed.OWN_PINS if os.path.lexists(installed.PINS) else installed.PINS
            files[pins] = installed.repinned(_PINS_HEADER).encode()
            if not _DVC_CONFIG.exists():
                files[_DVC_CONFIG] = (starter.root() / _DVC_CONFIG).read_bytes()
            shared = _shared_lines(chosen if started else [], is_new)
            with undone_on_failure([*files, *shared, Path(".dvc/tmp"), Path(".dvc/cache")]):
                write_files(Path(), {str(path): content for path, content in files.items()})
                for path, lines in shared.items():
                    append_lines(path, lines)
                unignore(path for path in (*files, *shared, LOCK) if ".." not in path.parts)
                params = load_params()
                pipeline = watching(stages.new_pipeline(chosen), params)
                save_changed({PIPELINE: pipeline} | workflows.renewed(params))
                yield
            if ci and ".." in workflows.place(ci).parts:
                log.warning("the workflow is %s, where CI looks", workflows.place(ci).resolve())
            _note_source()


def _refuse_taken(folder: Path, files: Collection[Path], chosen: Collection[str]) -> None:
    outputs = [OUT, METRICS / "plots", *(METRICS / track for track in chosen)]
    ours = [PARAMS, PIPELINE, LOCK, installed.OWN_PINS, *files]
    for path in (*filter(os.path.lexists, ours), *stages.taken(outputs)):
        if PIPELINE.is_file() and b"secgauge stage" in PIPELINE.read_bytes():
            remedy = "this is a workspace already, so use `secgauge add` or `secgauge upgrade`"
        elif path.suffix == ".yml":
            remedy = "rename it, or give `--ci none`"
        else:
            remedy = (
                f"give the workspace a folder of its own with `secgauge init {folder / 'evals'}`. "
                "Its data and tools can stay anywhere in the repository"
            )
        raise BadInput(f"{folder / path} exists, and is never overwritten; {remedy}")


def _shared_lines(started: Collection[str], is_new: bool) -> Mapping[Path, list[str]]:
    """What secgauge needs in the files that a repository may well have already."""
    ignored = ["/.secgauge/", f"/{OUT.as_posix()}/", "/dvc_plots/"]
    if started:
        # The scripts that make the recordings install their tools here.
        ignored.append("/.live/")
    if is_new:
        ignored += ["/.venv/", "__pycache__/", ".DS_Store"]
    # In a conflict, keep one side's lock whole. `dvc repro` mends it, and pays for nothing again.
    attributes = [f"/{LOCK} merge=binary"]
    # DVC hashes bytes, so a checkout must not change the starter's line ends.
    attributes += [f"/{top / track}/** -text" for track in started for top in (RAW, SYSTEMS)]
    copied = (Path(".dvcignore"), Path(".dvc/.gitignore"))
    lines = {path: read_text(starter.root() / path).splitlines() for path in copied}
    return lines | {GITIGNORE: ignored, Path(".gitattributes"): attributes}


def upgrade(ci: str | None) -> list[Path]:
    """Returns the files that had to change. The user's own stages, settings and requirements stay.

    With `ci`, that service's workflow is written afresh.
    """
    text, pipeline, pins = read_params(), read_pipeline(), installed.pins_file()
    for track in staged_tracks(pipeline):
        if track not in read_yaml(text, PARAMS):
            text = put(text, [track], EMPTY_TRACK, PARAMS)
    params = parse_params(text)
    texts = {
        PIPELINE: stages.renewed(pipeline, params),
        PARAMS: text,
        pins: installed.repinned(read_text(pins)),
    }
    if starter.OWN_SCHEMA in text:
        texts |= {Path(name): content.decode() for name, content in schemas.files().items()}
    elif starter.SCHEMA.exists():
        texts[starter.SCHEMA] = _params_schema().decode()
    changed = save_changed(texts | (workflows.new_files(ci) if ci else {}))
    changed += save_changed(workflows.renewed(params))
    installed.link()
    _note_source()
    return list(dict.fromkeys(changed))


def _params_schema() -> bytes:
    return json_bytes(schemas.schemas()["params"])


def _ensure_repository() -> bool:
    """Start a repository, unless the folder is part of one. Returns whether it did."""
    if Path(".git").exists() or (git("rev-parse", "--show-toplevel") and not is_ignored(Path())):
        return False
    if git("init", "--quiet") is None:
        raise BadInput(f"`git init` fails in {Path.cwd()}; run it there to see why")
    return True


def _note_source() -> None:
    if "file://" in installed.source():
        log.warning(
            "%s names secgauge by a path of this machine; for teammates and CI, put its URL there",
            installed.pins_file(),
        )
