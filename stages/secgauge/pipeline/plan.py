"""The first stage: check params.yaml, and write the fingerprints that later stages depend on.

DVC reruns a stage when its fingerprint changes, so a fingerprint holds exactly what can change
the stage's result: its settings, its files and its code.
"""

import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from secgauge import tracks
from secgauge.core.digest import digest
from secgauge.core.errors import BadInput
from secgauge.core.files import json_bytes, read_text, replace_folder
from secgauge.core.variants import entry_of
from secgauge.core.yaml_editing import save_changed
from secgauge.pipeline import installed, layout, lock
from secgauge.pipeline.code_digests import file_digests
from secgauge.pipeline.dvc_file import PIPELINE, refuse_unstaged, watching
from secgauge.pipeline.layout import Outs
from secgauge.pipeline.params import PARAMS, load_params
from secgauge.pipeline.places import repository
from secgauge.pipeline.private_files import refuse_shared
from secgauge.tracks.settings import TrackSettings

# All code counts towards a fingerprint unless it is listed here, so a new module is safe.
# No stage but `report`, which depends on the whole package, takes its result from these:
_IN_NO_RESULT = (
    "api.py",
    "cli",
    "mining",
    "sweep",
    "workspace",
    "pipeline/checkup.py",
    "pipeline/diffing.py",
    "pipeline/drift.py",
    "pipeline/dvc_diffs.py",
    "pipeline/estimates.py",
    "pipeline/freshness.py",
    "pipeline/gates.py",
    "pipeline/history.py",
    "pipeline/oneoff.py",
    "pipeline/report.py",
    "pipeline/results.py",
    "pipeline/revisions.py",
    "report/assets",
    "report/browser.py",
    "report/html.py",
    "report/plots.py",
)
# These shape scores and the tables stored with them, but no case, prediction or verdict:
_ONLY_IN_SCORES = (
    "compare",
    "report",
    "pipeline/boards.py",
    "pipeline/private_words.py",
    "pipeline/scoring.py",
    "tracks/measuring.py",
)
_CODE_CACHE = layout.OUT / "code-digests.json"


class _Code(NamedTuple):
    """The digests of one track's code."""

    before_score: str
    score: str


log = logging.getLogger(__name__)


def plan() -> None:
    params = load_params()
    for track, settings in params.items():
        check_trackable(track, settings)
    pipeline = read_text(PIPELINE) if PIPELINE.exists() else None
    if pipeline:
        refuse_unstaged(pipeline, params)
    refuse_shared(params)
    if installed.LINK.is_symlink():
        # It may still lead to another environment's secgauge.
        installed.link()
        if not installed.is_pinned():
            log.warning(
                "%s pins other code than is installed; install from it, or run `secgauge upgrade`",
                installed.pins_file(),
            )
    plans = fingerprints(params)
    if pipeline and save_changed({PIPELINE: watching(pipeline, params)}):
        log.warning("%s now watches the files that %s names; commit it", PIPELINE, PARAMS)
    lock.forget_stages({stage for track in params for stage in _stages(track, params[track])})
    for track, settings in params.items():
        replace_folder(layout.OUT / track / "plan", plans[track])
        _remove_leftovers(track, settings)
    replace_folder(layout.PUSHED_BLANK, layout.BLANK)


def fingerprints(params: Mapping[str, TrackSettings]) -> dict[str, dict[str, bytes]]:
    """For each track, the files that its plan folder would hold today."""
    code = _code_digests()
    return {track: _fingerprints(settings, code[track]) for track, settings in params.items()}


def _members(settings: TrackSettings) -> dict[str, Mapping[str, Any]]:
    entries = settings.entries()
    judged = entries if settings.judge_kinds else {}
    return {"prepare": settings.datasets, "predict": entries, "judge": judged}


def _stages(track: str, settings: TrackSettings) -> Iterator[str]:
    for verb, members in _members(settings).items():
        yield from (lock.stage_name(verb, track, name) for name in members)


def _fingerprints(settings: TrackSettings, code: _Code) -> dict[str, bytes]:
    plans: dict[str, Any] = {}
    for name, dataset in settings.datasets.items():
        # A plan is pushed, and `only` may name a private dataset's cases.
        own = settings.preparing(dataset)
        plans[f"prepare/{name}"] = {"digest": digest(own)} if dataset.private else own
    for name, system in settings.systems.items():
        steps = {
            "predict": settings.predicting(system) | {"datasets": settings.datasets_of(system)}
        }
        if settings.judge_kinds:
            steps["judge"] = settings.judging(system)
        for verb, own in steps.items():
            entry = entry_of(name)
            plans.setdefault(f"{verb}/{entry}", {}).update(own if entry == name else {name: own})
    plans = {name: each | {"code": code.before_score} for name, each in plans.items()}
    plans["score"] = settings.scoring() | {
        "stored": settings.measuring(),
        "baseline": settings.baseline,
        "code": code.score,
    }
    if tuned := [name for name, system in settings.systems.items() if system.tuned_on]:
        plans["score"]["tuned"] = {
            name: [it for it in settings.datasets if settings.is_tuned(settings.systems[name], it)]
            for name in tuned
        }
    return {f"{name}.json": json_bytes(each) for name, each in plans.items()}


def _code_digests() -> dict[str, _Code]:
    """For each track: the code that can change its results, and the libraries that shape data."""
    files = dict(_code_files(installed.PACKAGE))
    digests = file_digests(files.values(), _CODE_CACHE)
    libraries = [version(name) for name in installed.LIBRARIES]

    def digest_without(*parts: str) -> str:
        folders = tuple(f"{part}/" for part in parts)
        kept = [name for name in files if not f"{name}/".startswith(folders)]
        return digest([{name: digests[files[name]] for name in kept}, libraries])

    code = {}
    for track in tracks.TRACKS:
        others = [f"tracks/{other}" for other in tracks.TRACKS if other != track]
        code[track] = _Code(digest_without(*others, *_ONLY_IN_SCORES), digest_without(*others))
    return code


def _code_files(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """The files that can change a result, each with its name inside the package."""
    for path in folder.iterdir():
        name = prefix + path.name
        if name in _IN_NO_RESULT or path.name == "__pycache__" or path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _code_files(path, f"{name}/")
        else:
            yield name, path


def check_trackable(track: str, settings: TrackSettings) -> None:
    """Refuse an unpinned tool or a file outside the repository, which no commit would record."""
    for name, kind in settings.kinds().items():
        for key in kind.missing_pins():
            raise BadInput(
                f"{PARAMS}: {track}.{name}.{key}: missing; "
                "add it, so that an upgrade of the tool reruns it"
            )
    top = repository()
    for path in settings.user_files():
        # A link in the repository may lead anywhere: its target is fingerprinted.
        spellings = (Path(os.path.abspath(path)), path.resolve())  # noqa: PTH100
        if not any(each.is_relative_to(top) for each in spellings):
            raise BadInput(
                f"{PARAMS}: {track}: {path} is outside the repository, so no commit would record "
                "it; move it into the repository, or link to it from there"
            )


def _remove_leftovers(track: str, settings: TrackSettings) -> None:
    for verb, members in _members(settings).items():
        for private in (False, True):
            for folder in Outs.of(verb, track).folder(private).glob("*/"):
                if folder.is_dir() and folder.name not in members:
                    shutil.rmtree(folder)
