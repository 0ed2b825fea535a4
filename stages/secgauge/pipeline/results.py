"""Opening one system's stored results, from the workspace or from a run's folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from secgauge import tracks
from secgauge.compare.flips import worse_grades
from secgauge.core.errors import BadInput, suggest
from secgauge.core.tables import Row
from secgauge.pipeline.freshness import refuse_stale
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored, fitting, run_folder
from secgauge.tracks.track import Track


@dataclass(frozen=True)
class Results:
    track: Track[Any]
    stored: Stored

    def frame(self, part: str) -> pl.DataFrame:
        return self.stored.table(part).frame

    def wrong(self, against: "Results | None" = None) -> pl.DataFrame:
        """Worst first, then the unknown. With `against`, where that one did better."""
        grades = self.frame("grades")
        if against:
            if not against.frame("cases").equals(self.frame("cases")):
                raise BadInput("--against: the two were scored on different cases; choose another")
            grades = worse_grades(against.frame("grades"), grades, self.track.scoring.item)
        grades = grades.filter(pl.col("loss").ne_missing(0))
        worst_first = grades.sort("loss", descending=True, nulls_last=True, maintain_order=True)
        return worst_first.select(self.track.display.shown)

    def case(self, case_id: str) -> Iterator[tuple[str, Row]]:
        cases = self.frame("cases")
        found = cases.filter(case_id=case_id).to_dicts()
        if not found:
            raise BadInput(f"there is no case {case_id!r}; {suggest(case_id, cases['case_id'])}")
        yield "case", found[0]
        asked = self.track.data.inputs[0]
        predictions = self.frame("predictions").filter(pl.col(asked) == found[0][asked])
        yield from (("prediction", row) for row in predictions.to_dicts())
        grades = self.frame("grades").filter(case_id=case_id)
        yield from (("grade", row) for row in grades.to_dicts())


def open_results(source: str, beside: Results | None = None) -> Results:
    if stored := run_folder(Path(source)):
        return Results(tracks.load(stored.track), stored)
    if not PARAMS.exists():
        raise BadInput(f"{source} has no results; name a folder that `secgauge run` wrote")
    known = Revision().results()
    fits = fitting(source, known)
    if beside and len(fits) > 1:
        place = beside.stored.track, beside.stored.dataset
        fits = [each for each in fits if (each.track, each.dataset) == place] or fits
    if len(fits) != 1:
        problem = "ambiguous" if fits else "neither a run's folder nor a system"
        names = [each.name for each in fits] or known
        raise BadInput(f"{source!r} is {problem}; use one of: {', '.join(names)}")
    refuse_stale([fits[0].track])
    return Results(tracks.load(fits[0].track), fits[0])
