"""`dvc metrics diff` and `dvc params diff`, as tables whose text we escape ourselves."""

from typing import Any

from secgauge import tracks
from secgauge.core.markdown import Grid
from secgauge.pipeline.params import PARAMS, read_yaml
from secgauge.pipeline.private_files import dataset_entries
from secgauge.pipeline.revisions import Revision


def dvc_diffs(base: Revision, head: Revision) -> dict[str, Grid]:
    from dvc.repo import Repo

    revisions = {"a_rev": base.commit, "b_rev": head.commit or "workspace"}
    with Repo() as repo:
        metrics, params = repo.metrics.diff(**revisions), repo.params.diff(**revisions)
    private = tuple(
        f"{track}.datasets.{name}."
        for side in (base, head)
        for track, name, entry in dataset_entries(read_yaml(side.text(PARAMS) or "{}", PARAMS))
        if tracks.settings_model(track).dataset_model.is_private(entry)
    )
    changed = [
        [*row[:2], "private", "private"] if str(row[1]).startswith(private) else row
        for row in _rows(params)
    ]
    return {
        "dvc metrics diff": Grid(["file", "metric", "base", "head"], _rows(metrics)),
        "dvc params diff": Grid(["file", "param", "base", "head"], changed),
    }


def _rows(result: dict[str, Any]) -> list[list[object]]:
    return [
        [
            file,
            key,
            *(None if (it := change.get(end)) is None else str(it) for end in ("old", "new")),
        ]
        for file, changes in sorted(result.get("diff", {}).items())
        for key, change in sorted(changes.items())
    ]
