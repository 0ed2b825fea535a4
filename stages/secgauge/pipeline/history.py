"""The committed metrics over the commits, read from git's objects alone."""

import json
import logging
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from secgauge import tracks
from secgauge.compare.aligning import causes
from secgauge.core.errors import BadInput, suggest
from secgauge.core.git import git
from secgauge.core.provenance import Signature
from secgauge.pipeline import places
from secgauge.pipeline.layout import METRICS
from secgauge.pipeline.revisions import Revision

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Point:
    """One system's metrics on one dataset, as a commit changed them."""

    commit: str
    date: str
    subject: str
    track: str
    dataset: str
    system: str
    state: str
    """`new`, `changed`, `removed` or `unreadable`."""
    changed: Sequence[str]
    """The parts of the signature that differ from this result's previous point."""
    metrics: Mapping[str, Any]

    @property
    def name(self) -> str:
        return f"{self.track}/{self.dataset}/{self.system}"


def history(revision: str, source: str | None) -> list[Point]:
    """The points on the revision's first-parent line, oldest first.

    `source` keeps the results that have all its parts, such as `advisory` or `starter/keywords`.
    Controls are left out unless it names one.
    """
    points = list(_points(revision))
    if not points:
        raise BadInput(
            f"{revision} has no committed metrics; run `dvc repro` in a workspace, and commit "
            f"{METRICS}/"
        )
    wanted = set(source.strip("/").split("/")) if source else set()
    found = [
        point
        for point in points
        if wanted <= {point.track, point.dataset, point.system}
        and (point.system in wanted or not point.system.startswith("control."))
    ]
    if source and not found:
        names = {part for point in points for part in point.name.split("/")}
        raise BadInput(f"no committed result is named {source!r}; {suggest(source, names)}")
    return found


def _points(revision: str) -> Iterator[Point]:
    changes = list(_changes(revision))
    contents = _blobs([blob for _, _, blob in changes if blob])
    signatures: dict[PurePosixPath, Signature] = {}
    for (commit, date, subject), path, blob in changes:
        state, changed, metrics = "removed", [], {}
        if blob:
            try:
                metrics = dict(json.loads(contents[blob]))
                new = Signature.read(metrics["signature"])
            except (ValueError, TypeError, KeyError):
                state, metrics = "unreadable", {}
            else:
                old, signatures[path] = signatures.get(path), new
                state = "changed" if old else "new"
                changed = causes(old, new, old.judge == new.judge) if old else []
        track, dataset = path.parts[-3:-1]
        yield Point(commit, date, subject, track, dataset, path.stem, state, changed, metrics)


def _changes(revision: str) -> Iterator[tuple[list[str], PurePosixPath, str | None]]:
    """Each change to a metrics file: its commit's details, the path, and the new blob if any."""
    if git("rev-parse", "--git-dir") is None:
        raise BadInput("this folder is in no git repository; change to one")
    if git("rev-parse", "--is-shallow-repository") == b"true\n":
        log.warning("this clone is shallow, so older commits are missing; `git fetch --unshallow`")
    commit = Revision(revision).commit
    assert commit
    folder = _metrics_folder()
    printed = git(
        *("log", "--first-parent", "-m", "--root", "--reverse", "--no-renames", "--no-abbrev"),
        *("--no-show-signature", "--no-relative", "--raw", "-z", "--format=%H%n%cI%n%s", commit),
        *("--", *(f":(literal){folder}/{track}" for track in tracks.TRACKS)),
    )
    fields = iter((printed or b"").decode(errors="replace").split("\0"))
    details: list[str] = []
    for field in fields:
        if not field.lstrip("\n").startswith(":"):
            details = field.split("\n", 2)
            continue
        *_, blob, status = field.split()
        path = PurePosixPath(next(fields))
        if path.suffix == ".json" and path.parts[-4:-3] == (METRICS.name,):
            yield details, path, None if status == "D" else blob


def _metrics_folder() -> str:
    """That of the workspace. With none on disk, as in a bare clone, that of the current folder."""
    if git("rev-parse", "--is-bare-repository") == b"true\n":
        return str(METRICS)
    return os.path.relpath(places.repository_and_workspace()[1] / METRICS)


def _blobs(names: Sequence[str]) -> dict[str, bytes]:
    """Read them all with one process, since a long history has thousands."""
    asked = "".join(f"{name}\n" for name in names).encode()
    done = subprocess.run(
        ["git", "cat-file", "--batch"], input=asked, capture_output=True, check=False
    )
    answers, contents = BytesIO(done.stdout), {}
    for name in names:
        header = answers.readline().split()
        if len(header) != 3:
            raise BadInput(f"git cannot read its object {name}; run `git fetch`, or `git fsck`")
        contents[name] = answers.read(int(header[2]) + 1)
    return contents
