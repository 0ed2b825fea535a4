"""Finding the results, and the base, that the gates in params.yaml are about."""

from collections.abc import Iterator, Mapping
from functools import cache

from secgauge import tracks
from secgauge.compare.gates import Notice, forbidden_grades, missed_against_base, missed_bounds
from secgauge.compare.verdict import decided
from secgauge.core.errors import BadInput
from secgauge.core.git import git
from secgauge.core.provenance import Mark, read_marks
from secgauge.pipeline.diffing import compared
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored
from secgauge.stats.intervals import MIN_CLUSTERS
from secgauge.tracks.settings import Gate, TrackSettings


def _branch_point() -> str:
    for branch in ("origin/HEAD", "origin/main", "origin/master", "main", "master"):
        if found := git("merge-base", "HEAD", branch):
            return found.decode().strip()
    raise BadInput("a gate needs a base, and no main branch was found; give it with --base")


def hold_gates(params: Mapping[str, TrackSettings], base: str | None) -> Iterator[Notice]:
    """A notice for each gate that is missed or cannot apply."""
    head, before = Revision().results(), cache(lambda: Revision(base or _branch_point()).results())
    relative: list[tuple[str, Gate, Stored]] = []
    for where, gate, stored in _gated(params, head):
        marks = read_marks(stored.metrics["marks"])
        if unfit := [mark for mark in marks if mark in (Mark.INCOMPLETE, Mark.PARTIAL)]:
            yield Notice(f"{stored.name} is {unfit[0]}, so it cannot be held to a gate.")
            continue
        if gate.metric:
            overall = stored.table("breakdown").frame.filter(slice="all").select("metric", "value")
            metrics = dict(overall.iter_rows()) | dict(stored.metrics)
            yield from missed_bounds(gate, where, stored.name, metrics)
        if gate.no_regression and stored.metrics["clusters"] < MIN_CLUSTERS:
            raise BadInput(
                f"{where}: no_regression needs {MIN_CLUSTERS} clusters, and {stored.dataset} has "
                f"{stored.metrics['clusters']}; use `no_new`"
            )
        if gate.no_regression or gate.no_new:
            relative.append((where, gate, stored))
    names = sorted({stored.name for _, _, stored in relative})
    found = decided([compared(before().get(name), head[name]) for name in names])
    for where, gate, stored in relative:
        track, forbidden = tracks.load(stored.track), None
        if gate.no_new:
            grades = stored.table("grades").frame
            forbidden = forbidden_grades(track, gate, where, grades, stored.private)
        yield from missed_against_base(track, gate, found[names.index(stored.name)], forbidden)


def _gated(
    params: Mapping[str, TrackSettings], head: Mapping[str, Stored]
) -> Iterator[tuple[str, Gate, Stored]]:
    for track, settings in params.items():
        for number, gate in enumerate(settings.gates):
            where = f"{PARAMS}: {track}.gates.{number}"
            scored = [
                each
                for each in head.values()
                if (each.track, each.system) == (track, gate.system)
                and gate.dataset in (None, each.dataset)
            ]
            if not scored:
                raise BadInput(f"{where}: {gate.system} is not scored there; correct its `dataset`")
            yield from ((where, gate, each) for each in scored)
