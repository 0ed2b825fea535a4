"""Opening one system's stored results, from the workspace or from a run's folder."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.tables import Row, read_table
from secgauge.pipeline.layout import METRICS, Outs
from secgauge.pipeline.params import PARAMS, load_params
from secgauge.tracks.track import Track


@dataclass(frozen=True)
class Results:
    track: Track[Any]
    cases: Path
    predictions: Path
    grades: Path

    def wrong(self, against: "Results | None" = None) -> pl.DataFrame:
        """Worst first, then the unknown. With `against`, where that one did better."""
        grades = read_table(self.grades).frame
        if against:
            if not read_table(against.cases).frame.equals(read_table(self.cases).frame):
                raise BadInput("--against: the two were scored on different cases; choose another")
            item, loss = self.track.item, pl.col("loss")
            theirs = read_table(against.grades).frame.group_by(item)
            known = pl.when(loss.null_count() == 0).then(loss.sum()).otherwise(math.inf)
            grades = grades.join(
                theirs.agg(theirs=known), item, "left", nulls_equal=True, maintain_order="left"
            ).filter(loss.sum().over(item) > pl.col("theirs").fill_null(0))
        grades = grades.filter(pl.col("loss").ne_missing(0))
        worst_first = grades.sort("loss", descending=True, nulls_last=True, maintain_order=True)
        return worst_first.select(self.track.shown)

    def case(self, case_id: str) -> Iterator[tuple[str, Row]]:
        cases = read_table(self.cases).frame
        found = cases.filter(case_id=case_id).to_dicts()
        if not found:
            raise BadInput(f"there is no case {case_id!r}; {suggest(case_id, cases['case_id'])}")
        yield "case", found[0]
        asked = self.track.inputs[0]
        predictions = read_table(self.predictions).frame.filter(pl.col(asked) == found[0][asked])
        yield from (("prediction", row) for row in predictions.to_dicts())
        grades = read_table(self.grades).frame.filter(case_id=case_id)
        yield from (("grade", row) for row in grades.to_dicts())


def open_results(source: str, beside: Results | None = None) -> Results:
    cases, predictions, grades = (
        Path(source, f"{name}.parquet") for name in ("cases", "predictions", "grades")
    )
    if grades.is_file():
        return Results(tracks.load(read_table(cases).about["track"]), cases, predictions, grades)
    if not PARAMS.exists():
        raise BadInput(f"{source} has no grades.parquet; name a folder that `secgauge run` wrote")
    known = {
        (track, dataset, name): settings.datasets[dataset].private
        for track, settings in load_params().items()
        for name, system in settings.systems.items()
        for dataset in settings.datasets_of(system)
        if (METRICS / track / dataset / f"{name}.json").exists()
    }
    *scope, system = source.split("/")
    fits = [key for key in known if key[2] == system and set(scope) <= set(key[:2])]
    if beside and len(fits) > 1:
        fits = [key for key in fits if key[:2] == (beside.track.name, beside.cases.stem)] or fits
    if len(fits) != 1:
        problem = "ambiguous" if fits else "neither a run's folder nor a system"
        names = ["/".join(key) for key in fits or known]
        raise BadInput(f"{source!r} is {problem}; use one of: {', '.join(names)}")
    track, dataset, name = fits[0]
    private = known[fits[0]]
    return Results(
        tracks.load(track),
        Outs.of("prepare", track, dataset).folder(private) / f"{dataset}.parquet",
        Outs.of("predict", track, name).folder(private) / f"{dataset}.parquet",
        Outs.of("score", track).folder(private) / dataset / name / "grades.parquet",
    )
