"""The two sides of a pull request: the user's working tree, and a checkout of the base."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput, Incomplete
from secgauge.pipeline import dvc_data
from secgauge.pipeline.params import PARAMS, load_params, read_params, read_yaml
from secgauge.tracks.settings import TrackSettings

_ORIGINAL_TREE = "SECGAUGE_ORIGINAL_TREE"


@dataclass(frozen=True)
class Checkout:
    top: Path
    workspace: Path
    copy_of: "Checkout | None" = None
    """For the base, the user's own tree."""

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Paths in settings, and the programs that they name, are found from the current folder."""
        # A Python tool would otherwise leave __pycache__ folders in the user's tree.
        variables = {"PYTHONDONTWRITEBYTECODE": "1"}
        if self.copy_of:
            variables[_ORIGINAL_TREE] = str(self.copy_of.top)
        earlier = {name: os.environ[name] for name in variables if name in os.environ}
        os.environ.update(variables)
        try:
            with chdir(self.workspace):
                yield
        finally:
            for name in variables:
                del os.environ[name]
            os.environ.update(earlier)


@dataclass
class Params:
    """As much of one side's params.yaml as can be read."""

    tracks: dict[str, TrackSettings] = field(default_factory=dict)
    problems: list[BadInput] = field(default_factory=list)


def open_params(checkout: Checkout) -> Params:
    """Bring in the data that a side needs, and read each track's settings."""
    params, real = Params(), checkout.copy_of or checkout
    with checkout.entered():
        try:
            written = read_yaml(read_params(), PARAMS)
        except BadInput as problem:
            return Params(problems=[problem])
        private = _private_paths(written)
        for path in dvc_data.restore(
            checkout.top, checkout.workspace, written, real.top, real.workspace
        ):
            if not any(it.is_relative_to(path) or path.is_relative_to(it) for it in private):
                side = "the base's" if checkout.copy_of else "this"
                raise Incomplete(
                    f"{side} version of {os.path.relpath(path)} is in neither DVC's cache nor the "
                    "remote; have it pushed, or get `dvc pull` to work"
                )
        given = [name for name in tracks.TRACKS if isinstance(written, dict) and name in written]
        for name in given or tracks.TRACKS[:1]:
            try:
                params.tracks |= load_params([name])
            except BadInput as problem:
                params.problems.append(problem)
    return params


def _private_paths(written: Any) -> list[Path]:
    """From params.yaml as it is written, since it cannot be validated until its files are there."""

    def members(value: Any) -> dict[str, Any]:
        found = value if isinstance(value, dict) else {}
        return {key: item for key, item in found.items() if isinstance(item, dict)}

    return [
        Path(str(entry.get("path"))).resolve()
        for name, track in members(written).items()
        for entry in members(track.get("datasets")).values()
        if name in tracks.TRACKS and tracks.settings_model(name).dataset_model.is_private(entry)
    ]
