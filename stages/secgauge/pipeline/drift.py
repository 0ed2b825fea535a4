"""Whether a true rerun gives the lock and the metrics that are committed."""

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.compare.flips import flips
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.markdown import show, some
from secgauge.core.tables import parse_table, read_table
from secgauge.pipeline import lock
from secgauge.pipeline.layout import Outs
from secgauge.pipeline.params import read_yaml
from secgauge.pipeline.revisions import Revision, commit_of
from secgauge.tracks.settings import TrackSettings


def rerun() -> str | None:
    """Run every stage again, paying for nothing. The cause, if a stage fails."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", "dvc", "repro", "--force"],
        env=os.environ | {"PATH": path, "SECGAUGE_NO_CALLS": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    errors = [line for line in done.stderr.splitlines() if line.lower().startswith("error: ")]
    return (errors or [done.stderr[-300:]])[0].partition(": ")[2] if done.returncode else None


class Committed:
    """The lock and the metrics at git's HEAD."""

    def __init__(self) -> None:
        head = Revision("HEAD") if commit_of("HEAD") else None
        if head is None or head.text(lock.LOCK) is None:
            raise BadInput(
                f"{lock.LOCK} is not committed; run `dvc repro`, and commit it with metrics/"
            )
        self._head, self._stages = head, head.locked().stages
        self._metrics = set(head.metric_files())

    def drift(self, params: Mapping[str, TrackSettings]) -> Iterator[str]:
        """A sentence for each way in which the workspace differs."""
        stages = read_yaml(read_text(lock.LOCK), lock.LOCK)["stages"]
        moved = [
            name for name in stages | self._stages if stages.get(name) != self._stages.get(name)
        ]
        for path in sorted(self._metrics | set(Revision().metric_files())):
            if not path.exists() or path not in self._metrics:
                yield f"{path} is {'not committed' if path.exists() else 'no longer made'}."
                continue
            changes = _changes(self._head.text(path) or "", read_text(path))
            # Cases can flip both ways and leave every metric as it was.
            cases = self._flipped(path, params, bool(changes), f"score-{path.parts[1]}" in moved)
            if changes or cases:
                yield f"{path} differs from a rerun. {' '.join(filter(None, [changes, cases]))}"
        if moved:
            yield f"{lock.LOCK} differs from a rerun in {some(moved)}."

    def _flipped(
        self, metrics: Path, params: Mapping[str, TrackSettings], changed: bool, rescored: bool
    ) -> str:
        if not rescored or metrics.stem.startswith("control.") or len(metrics.parts) < 4:
            return ""
        _, track, dataset, _ = metrics.parts
        private = params[track].datasets[dataset].private
        folder, name = (
            Outs.of("score", track).folder(private),
            f"{dataset}/{metrics.stem}/grades.parquet",
        )
        base = self._head.locked().read(folder / name)
        if base is None:
            unknown = "To name the cases, `dvc push` the committed grades; they could not be read."
            return unknown if changed else ""
        found = flips(
            parse_table(base, name).frame,
            read_table(folder / name).frame,
            tracks.load(track).scoring.item,
        )
        return " ".join(
            f"{how.capitalize()}: {some(cases, private)}." for how, cases in found.items() if cases
        )


def _changes(committed: str, rerun: str) -> str:
    try:
        old: dict[str, Any] = dict(json.loads(committed))
    except (ValueError, TypeError):
        return "It is no JSON object."
    new = json.loads(rerun)
    keys = [key for key in old | new if old.get(key) != new.get(key) and "_ci_" not in key]
    changes = [
        key if key == "signature" else f"{key} {old.get(key)} to {new.get(key)}" for key in keys
    ]
    return (
        f"Changed: {show(changes) or 'its intervals or its layout'}." if committed != rerun else ""
    )
