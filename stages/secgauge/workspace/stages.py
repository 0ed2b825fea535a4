"""A workspace's dvc.yaml: the stages of secgauge's own, for just the tracks that it uses."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.yaml_editing import put, remove
from secgauge.pipeline import installed
from secgauge.pipeline.dvc_file import PIPELINE, staged_tracks, stages_of, watching
from secgauge.pipeline.layout import METRICS, OUT
from secgauge.tracks.settings import TrackSettings
from secgauge.workspace.starter import root


def new_pipeline(chosen: Collection[str]) -> str:
    """secgauge's dvc.yaml with these tracks alone, watching the installed package."""
    text = read_text(root() / PIPELINE)
    stages, others = stages_of(text), [track for track in tracks.TRACKS if track not in chosen]
    text = remove(
        text, [["stages", name] for name in stages if name.partition("-")[2] in others], PIPELINE
    )
    # The outputs of `plan` and the dependencies of `report` have a line for each track.
    unused = tuple(f"- {(OUT / track).as_posix()}" for track in others)
    text = "".join(it for it in text.splitlines(True) if not it.lstrip().startswith(unused))
    text = put(text, ["vars", 0, "code"], installed.CODE.as_posix(), PIPELINE)
    text = put(text, ["stages", "plan", "deps"], ["${code}", installed.pins_file().name], PIPELINE)
    # DVC would delete an output that does not persist, and this one is the package's own file.
    marker = {installed.MARKER.as_posix(): {"cache": False, "persist": True}}
    locate = {"cmd": "secgauge stage locate", "outs": [marker]}
    return put(text, ["stages", "locate"], locate, PIPELINE)


def renewed(pipeline: str, params: Mapping[str, TrackSettings]) -> str:
    """The text with today's stages for each track in `params`. The user's own stages stay."""
    stages, staged = stages_of(pipeline), staged_tracks(pipeline)
    if "locate" not in stages:
        raise BadInput(f"`secgauge init` did not make this {PIPELINE}; upgrade it with git")
    for track in params.keys() - staged:
        for path in taken([METRICS / track]):
            raise BadInput(f"{path} exists, and the {track} track would replace it; move it")
    for name, stage in stages_of(watching(new_pipeline({*staged, *params}), params)).items():
        if stages.get(name) != stage:
            pipeline = put(pipeline, ["stages", name], stage, PIPELINE)
    return pipeline


def taken(outputs: Collection[Path]) -> Iterator[Path]:
    """The user's files that stand where the pipeline would write, or that give DVC the place."""
    for output in outputs:
        folders = output.parents[:-1]
        yield from filter(Path.is_file, folders)
        pointers = [Path(f"{each}.dvc") for each in (output, *folders)]
        yield from filter(os.path.lexists, (output, *pointers))
