"""Finding stored results: in the workspace, at a git revision, or in a run's folder."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import check_format, decode
from secgauge.core.git import git
from secgauge.core.tables import Table, parse_table
from secgauge.pipeline.freshness import refuse_unfinished
from secgauge.pipeline.layout import BOARD, BOARD_FORMAT, METRICS, Outs
from secgauge.pipeline.lock import LOCK, Locked
from secgauge.pipeline.params import PARAMS, read_yaml

Read = Callable[[Path], bytes | None]


@dataclass(frozen=True)
class Stored:
    """One system's results on one dataset."""

    track: str
    dataset: str
    system: str
    private: bool
    metrics: Mapping[str, Any]
    paths: Mapping[str, Path]
    """Of `cases`, `predictions`, `verdicts`, `grades`, `breakdown` and `board`."""
    read: Read
    code: object = None
    """Changes with secgauge's own code, where that is known."""

    @property
    def name(self) -> str:
        return f"{self.track}/{self.dataset}/{self.system}"

    def content(self, part: str) -> bytes | None:
        return self.read(self.paths[part])

    def _needed(self, part: str) -> bytes:
        content = self.content(part)
        if content is None:
            raise BadInput(f"{self.paths[part]} cannot be found; run `dvc pull` or `dvc repro`")
        return content

    def table(self, part: str) -> Table:
        table, track = parse_table(self._needed(part), self.paths[part]), tracks.load(self.track)
        schemas = {
            "cases": track.data.cases,
            "predictions": track.predictions,
            "grades": track.scoring.grades,
        }
        if part not in schemas:
            return table
        return Table(schemas[part].completed(table.frame), table.about)

    def board(self) -> dict[str, Any]:
        return _board(self._needed("board"), self.paths["board"])


def _board(content: bytes, name: object) -> dict[str, Any]:
    board = _json_object(content, name)
    if not isinstance(board.get("format"), int):
        raise BadInput(f"{name} was not written by secgauge; check the path")
    check_format(board["format"], BOARD_FORMAT, name)
    return board


def _json_object(content: bytes, name: object) -> dict[str, Any]:
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError):
        raise BadInput(f"{name} is no JSON object; restore it, or make it again") from None


def commit_of(revision: str) -> str | None:
    """The commit of a git revision or, failing that, of the `dvc exp` experiment of that name."""
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else _experiment(revision)


def _experiment(name: str) -> str | None:
    """DVC keeps each under refs/exps/, by the commit that it started from and then its name."""
    listed = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/exps") or b""
    by_start = {}
    for line in listed.decode().splitlines():
        if found := re.fullmatch(rf"(\w+) refs/exps/(\w\w)/(\w+)/{re.escape(name)}", line):
            by_start[found[2] + found[3]] = found[1]
    if len(by_start) < 2:
        return next(iter(by_start.values()), None)
    # As in DVC, an experiment on the current commit comes first.
    if commit := by_start.get(commit_of("HEAD") or ""):
        return commit
    commits = ", ".join(each[:10] for each in by_start.values())
    raise BadInput(f"several experiments are named {name!r}; use one of their commits: {commits}")


def _from_disk(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


class Revision:
    """A git revision, a `dvc exp` experiment, or the workspace if None."""

    def __init__(self, revision: str | None = None) -> None:
        self.name = revision or "the workspace"
        self.commit = revision and commit_of(revision)
        if revision and not self.commit:
            raise BadInput(
                f"git knows no revision or experiment {revision!r}; check it, or `git fetch` it "
                "into this clone"
            )
        self.locked = cache(lambda: Locked(self.text(LOCK) or "", f"{LOCK} of {self.name}"))

    def text(self, path: Path) -> str | None:
        content = git("show", f"{self.commit}:./{path}") if self.commit else _from_disk(path)
        return None if content is None else decode(content, path)

    def metric_files(self) -> list[Path]:
        """Those that secgauge writes. The repository may keep its own beside them."""
        folders = [METRICS / name for name in (*tracks.TRACKS, "plots")]
        if not self.commit:
            return sorted(path for folder in folders for path in folder.rglob("*.json"))
        names = git("ls-tree", "-r", "-z", "--name-only", self.commit, *map(str, folders)) or b""
        return sorted(Path(name) for name in names.decode().split("\0") if name.endswith(".json"))

    def _output(self, path: Path) -> bytes | None:
        return (None if self.commit else _from_disk(path)) or self.locked().read(path)

    def params(self) -> dict[str, Any]:
        params = read_yaml(self.text(PARAMS) or "{}", f"{PARAMS} of {self.name}")
        return params if isinstance(params, dict) else {}

    def params_are_locked(self) -> bool:
        locked = self.locked().stages.get("plan", {}).get("params", {}).get(str(PARAMS))
        return bool(locked == self.params())

    def results(self) -> dict[str, Stored]:
        """By TRACK/DATASET/SYSTEM."""
        params = self.params()
        plan = self.locked().stages.get("plan", {})
        code = [
            dep.get("md5") for dep in plan.get("deps", []) if not dep["path"].startswith("data/")
        ]
        found = {}
        for path in self.metric_files():
            if len(path.parts) != 4 or "." in path.stem or path.parts[1] not in tracks.TRACKS:
                continue
            track, dataset, system = *path.parts[1:3], path.stem
            entry = ((params.get(track) or {}).get("datasets") or {}).get(dataset)
            # A dataset that params.yaml no longer has may have been private.
            private = entry is None or tracks.settings_model(track).dataset_model.is_private(entry)
            metrics = _json_object((self.text(path) or "").encode(), f"{path} of {self.name}")
            paths = _paths(track, dataset, system, private)
            stored = Stored(track, dataset, system, private, metrics, paths, self._output, code)
            found[stored.name] = stored
        return found


def _paths(track: str, dataset: str, system: str, private: bool) -> dict[str, Path]:
    makers = {
        "cases": Outs.of("prepare", track, dataset),
        "predictions": Outs.of("predict", track, system),
        "verdicts": Outs.of("judge", track, system),
    }
    score = Outs.of("score", track)
    return {
        **{part: outs.folder(private) / f"{dataset}.parquet" for part, outs in makers.items()},
        **{
            part: score.folder(private) / dataset / system / f"{part}.parquet"
            for part in ("grades", "breakdown")
        },
        "board": score.folder(private=False) / dataset / BOARD,
    }


def run_folder(folder: Path) -> Stored | None:
    """None if `secgauge run` did not write it. Raises if a later run into it did not finish."""
    board, metrics = (_from_disk(folder / name) for name in (BOARD, "metrics.json"))
    if board is None or metrics is None:
        return None
    refuse_unfinished(folder)
    about = _board(board, folder / BOARD)
    parts = ("cases", "predictions", "verdicts", "grades", "breakdown")
    paths = {part: folder / f"{part}.parquet" for part in parts} | {"board": folder / BOARD}
    values = _json_object(metrics, folder / "metrics.json")
    private = bool(about.get("private"))
    return Stored(
        about["track"], about["dataset"], about["own"], private, values, paths, _from_disk
    )


def fitting(source: str, known: Mapping[str, Stored]) -> list[Stored]:
    """Those that SYSTEM, DATASET/SYSTEM, TRACK/SYSTEM or TRACK/DATASET/SYSTEM names."""
    *scope, system = source.split("/")
    return [
        it for it in known.values() if it.system == system and set(scope) <= {it.track, it.dataset}
    ]
