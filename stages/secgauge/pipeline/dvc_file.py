"""The workspace's dvc.yaml: which tracks it has stages for, and what makes DVC rerun `plan`.

`plan` fingerprints every file that the settings read, so it must run whenever one may have changed.
DVC watches data/systems/ as a dependency. For anything else, `plan` is marked `always_changed`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.yaml_editing import put
from secgauge.pipeline.params import PARAMS, read_yaml
from secgauge.tracks.settings import SYSTEMS, TrackSettings

PIPELINE = Path("dvc.yaml")


def read_pipeline() -> str:
    if not PIPELINE.exists():
        raise BadInput(f"there is no {PIPELINE} here; restore it, or change to a workspace")
    return read_text(PIPELINE)


def stages_of(pipeline: str) -> dict[str, Any]:
    return dict((read_yaml(pipeline, PIPELINE) or {}).get("stages") or {})


def staged_tracks(pipeline: str) -> list[str]:
    stages = stages_of(pipeline)
    return [track for track in tracks.TRACKS if f"score-{track}" in stages]


def refuse_unstaged(pipeline: str, params: Mapping[str, TrackSettings]) -> None:
    """Raise if a track has data and no stages, as DVC would pass over it in silence."""
    staged = staged_tracks(pipeline)
    for track, settings in params.items():
        if settings.datasets and track not in staged:
            raise BadInput(
                f"{PARAMS}: {track}: {PIPELINE} has no stages for this track; "
                "run `secgauge upgrade`, which adds them"
            )


def watching(pipeline: str, params: Mapping[str, TrackSettings]) -> str:
    """The text of dvc.yaml, with whatever `plan` lacks to see each change to the user's files."""
    plan = stages_of(pipeline).get("plan")
    if plan is None or plan.get("always_changed"):
        return pipeline
    if any(settings.needs_watching() for settings in params.values()):
        return put(pipeline, ["stages", "plan", "always_changed"], True, PIPELINE)
    deps = plan.get("deps", [])
    files = [path for settings in params.values() for path in settings.user_files()]
    # DVC refuses a dependency that does not exist, so the folder is one only once it is used.
    if files and SYSTEMS.as_posix() not in deps:
        return put(pipeline, ["stages", "plan", "deps"], [*deps, SYSTEMS.as_posix()], PIPELINE)
    return pipeline
