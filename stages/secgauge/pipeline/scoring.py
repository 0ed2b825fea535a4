"""Scoring systems on one dataset: grades, metrics, marks, signatures and controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from secgauge.compare.guards import check_criteria
from secgauge.core.digest import digest, digest_bytes, short
from secgauge.core.errors import BadInput
from secgauge.core.provenance import Mark, Provenance, Signature, read_marks
from secgauge.core.status import CUT_SHORT, UNKNOWN, Status
from secgauge.core.tables import Output, Table
from secgauge.pipeline.private_words import shareable_tables
from secgauge.report.scoreboard import Entry, Scoreboard
from secgauge.tracks.measuring import BREAKDOWN, ENDS, Measured, flatten
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Evidence, Track

_FAULTS = [status for status in Status if status is not Status.OK]

Values = dict[str, Any]


@dataclass(frozen=True)
class Score:
    values: Values
    headline: Values
    """The few values that are committed."""
    grades: pl.DataFrame
    files: dict[str, bytes]
    recorded_with: str | None


class Scorer:
    def __init__(self, track: Track[Any], cases: Table, settings: TrackSettings) -> None:
        self._track, self._cases, self._settings = track, cases, settings
        self._metrics = track.scoring.metrics(settings, cases.frame)
        check_criteria(track, settings, cases.frame)
        self._data = short(digest_bytes(track.data.as_digested(cases.frame)))
        self._primary = track.scoring.primary_among(self._metrics)
        self._headline = [metric for metric in self._metrics if metric.headline]
        graded = {
            name: track.scoring.grade(evidence, settings)
            for name, evidence in track.scoring.controls(cases.frame, settings).items()
        }
        self.controls = {name: self._control(name, grades) for name, grades in graded.items()}
        # No system's name has a dot.
        self._compared = {
            f"control.{name}": graded[name] for name in graded if track.display.compares_controls
        }

    def score(self, predictions: Output, verdicts: Output | None) -> Score:
        track = self._track
        self._check_fit(predictions)
        evidence = Evidence(
            self._cases.frame,
            predictions.frame,
            verdicts.frame if verdicts else None,
            provenance=predictions.provenance,
        )
        grades = track.scoring.grade(evidence, self._settings).sort(track.scoring.grades.key)
        measured = Measured(track, grades, self._settings)
        overall = measured.overall(self._metrics)
        rates, system = flatten(overall), predictions.provenance
        values = self._values(grades, rates, system, verdicts.provenance if verdicts else None)
        values["beats_controls"] = self._beats_controls(values[self._primary])
        about = {"signature": values["signature"]}
        breakdown = BREAKDOWN.frame(overall + measured.sliced(self._headline))
        files = {
            "grades.parquet": track.scoring.grades.parquet(Table(grades, about)),
            "breakdown.parquet": BREAKDOWN.parquet(Table(breakdown, about)),
        }
        return Score(values, self._committed(values), grades, files, system.recorded_with)

    def scoreboard(self, title: str, scores: Mapping[str, Score]) -> Scoreboard:
        track = self._track
        grades = {name: scores[name].grades for name in sorted(scores)}
        grades |= self._compared
        about = self._cases.about
        tuned_tool = about["tuned_tool"]
        if about.get("private"):
            # A scoreboard is shared, so it gets none of the dataset's own words.
            credits, tuned_tool = {}, tuned_tool and "A tool"
            tables = shareable_tables(track, grades) if grades else []
        else:
            credits = {key: about[key] for key in ("origin", "licence", "labelled_by")}
            tables = list(track.display.comparisons(grades)) if grades else []
        if "not_scored" in about:
            credits["not_scored"] = about["not_scored"]
        return Scoreboard(
            title=title,
            credits=credits,
            tuned_tool=tuned_tool,
            primary=self._primary,
            lower_is_better=track.scoring.lower_is_better,
            columns=[metric.name for metric in self._headline if metric.measure],
            systems=[
                Entry(
                    name,
                    it.values,
                    it.recorded_with,
                    track.display.details(it.values, self._settings),
                )
                for name, it in sorted(scores.items())
            ],
            controls=[Entry(name, values) for name, values in self.controls.items()],
            comparisons=tables,
        )

    def _check_fit(self, predictions: Output) -> None:
        key = self._track.data.inputs[0]
        if set(predictions.frame[key]) != set(self._cases.frame[key]):
            raise BadInput("the predictions are for other cases than these; run `dvc repro`")

    def _control(self, name: str, grades: pl.DataFrame) -> Values:
        rates = flatten(Measured(self._track, grades, self._settings).overall(self._headline))
        control = Provenance(name, marks=(Mark.CONTROL,))
        return self._committed(self._values(grades, rates, control, None))

    def _values(
        self,
        grades: pl.DataFrame,
        rates: Values,
        system: Provenance,
        judge: Provenance | None,
    ) -> Values:
        faulty = grades.filter(pl.col("status") != Status.OK.value).select("status", "case_id")

        def cases_with(*statuses: Status) -> int:
            if faulty.is_empty():
                return 0
            return faulty.filter(pl.col("status").is_in(statuses))["case_id"].n_unique()

        cases = self._cases.frame
        faults = {status.value: cases_with(status) for status in _FAULTS}
        names = [*self._cases.about["marks"], *system.marks, *(judge.marks if judge else ())]
        names += self._track.scoring.marks({} if Mark.CONTROL in names else rates, grades)
        if any(faults[status] for status in (*UNKNOWN, *CUT_SHORT)):
            names.append(Mark.INCOMPLETE)
        marks = read_marks(names)
        answered = len(cases) - cases_with(*set(_FAULTS) - {Status.UNGRADED})
        costs = {"cost_usd": system.cost_usd}
        if judge:
            costs["judge_cost_usd"] = judge.cost_usd
        return {
            "cases": len(cases),
            "clusters": cases["cluster"].n_unique(),
            "answered": answered,
            **faults,
            **rates,
            **{key: None if cost is None else round(cost, 9) for key, cost in costs.items()},
            "ranked": answered > 0 and not any(mark.unranks for mark in marks),
            "marks": ",".join(map(str, marks)) or None,
            "signature": str(self._signature(system, judge)),
        }

    def _signature(self, system: Provenance, judge: Provenance | None) -> Signature:
        floors = self._settings.scoring()
        return Signature(
            data=self._data,
            system=system.version,
            prompt=system.prompt,
            judge=judge.version if judge else None,
            reviews=judge.reviews if judge else None,
            floors=short(digest(floors)) if floors else None,
        )

    def _beats_controls(self, value: float | None) -> bool | None:
        primary = self._primary
        rivals = [each[primary] for name, each in self.controls.items() if name != "perfect"]
        rivals = [rival for rival in rivals if rival is not None]
        if value is None or not rivals:
            return None
        return bool(
            value < min(rivals) if self._track.scoring.lower_is_better else value > max(rivals)
        )

    def _committed(self, values: Values) -> Values:
        """The headline metrics, the primary's interval, and the faults that occurred."""
        dropped = {metric.name for metric in self._metrics if not metric.headline}
        dropped |= {status.value for status in _FAULTS if not values[status]}
        others = [metric.name for metric in self._metrics if metric.name != self._primary]
        dropped |= {f"{name}_{end}" for name in others for end in ENDS}
        return {key: value for key, value in values.items() if key not in dropped}
