"""The one way to evaluate a track's systems. Each step runs when it is first needed, and once."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from secgauge.core.provenance import Mark
from secgauge.core.tables import Output, Table, read_table
from secgauge.pipeline import steps
from secgauge.pipeline.boards import Boards
from secgauge.pipeline.layout import Outs
from secgauge.pipeline.scoring import Score, Scorer
from secgauge.report.scoreboard import Scoreboard
from secgauge.runner.work import Runner
from secgauge.tracks.settings import TrackSettings
from secgauge.tracks.track import Track

F = TypeVar("F", bound=Callable[..., Any])


def _once(step: F) -> F:
    def remembered(self: "Evaluation", *names: str) -> Any:
        if (key := (step.__name__, *names)) not in self.done:
            self.done[key] = step(self, *names)
        return self.done[key]

    return cast(F, remembered)


@dataclass(frozen=True)
class Evaluation:
    track: Track[Any]
    settings: TrackSettings
    runner: Runner
    stored: Collection[str] = ()
    """The stages (`prepare`, `predict`, `judge`) whose outputs are read in place of running."""
    done: dict[tuple[str, ...], Any] = field(default_factory=dict)
    """Results by method and arguments. A copy that `dataclasses.replace` makes shares them."""

    @_once
    def cases(self, dataset: str) -> Table:
        if "prepare" in self.stored:
            return self._read("prepare", dataset, dataset)
        return steps.prepare(self.track, self.settings.datasets[dataset], self.settings)

    def check_together(self) -> None:
        frames = {name: self.cases(name).frame for name in sorted(self.settings.datasets)}
        self.track.data.check_together(frames, self.settings)

    @_once
    def claimed(self, system: str) -> dict[str, Table]:
        """The datasets that a system is scored on, each with the cases that it takes."""
        kind = self.settings.systems[system]
        return {
            dataset: cases
            for dataset in self.settings.datasets_of(kind)
            if (cases := steps.claimed(self.track, kind, self.cases(dataset), self.settings))
        }

    def narrowed_to(self, system: str) -> "Evaluation":
        """A new evaluation that has only the cases that this system takes."""
        known = {("cases", dataset): cases for dataset, cases in self.claimed(system).items()}
        return Evaluation(self.track, self.settings, self.runner, done=dict(known.items()))

    @_once
    def predictions(self, system: str, dataset: str) -> Output:
        if "predict" in self.stored:
            return Output.read(self._read("predict", system, dataset))
        kind = self.settings.systems[system]
        return steps.predict(self.track, kind, self.cases(dataset), self.settings, self.runner)

    @_once
    def verdicts(self, system: str, dataset: str) -> Output:
        if "judge" in self.stored:
            return Output.read(self._read("judge", system, dataset))
        kind = self.settings.systems[system]
        tables = self.cases(dataset), self.predictions(system, dataset).table
        return steps.judge(self.track, kind, *tables, self.settings, self.runner)

    @_once
    def scorer(self, dataset: str) -> Scorer:
        return Scorer(self.track, self.cases(dataset), self.settings)

    @_once
    def score(self, system: str, dataset: str) -> Score:
        scorer, predictions = self.scorer(dataset), self.predictions(system, dataset)
        verdicts = self.verdicts(system, dataset) if self.track.judging else None
        if self.settings.is_tuned(self.settings.systems[system], dataset):
            predictions = replace(predictions, provenance=predictions.provenance.marked(Mark.TUNED))
        return scorer.score(predictions, verdicts)

    def board(self, dataset: str, title: str, names: dict[str, str]) -> tuple[Boards, Scoreboard]:
        """Some systems side by side. `names` maps the name to show to the one in the settings."""
        scores = {shown: self.score(name, dataset) for shown, name in names.items()}
        frames = {it: self.predictions(name, dataset).frame for it, name in names.items()}
        boards = Boards(self.track, self.settings, title, self.cases(dataset).frame, frames, scores)
        board = self.scorer(dataset).scoreboard(f"{self.track.name}: {title}", scores)
        return boards, boards.completed(board)

    def to_store(self, verb: str, system: str, dataset: str) -> tuple[bytes, bytes | None]:
        """The Parquet file of a `predict` or `judge` step, and the responses that it used."""
        if verb == "judge" and self.track.judging:
            schema, output = self.track.judging.verdicts, self.verdicts(system, dataset)
        else:
            schema, output = self.track.predictions, self.predictions(system, dataset)
        return schema.parquet(output.table), output.responses

    def _read(self, verb: str, name: str, dataset: str) -> Table:
        private = self.settings.datasets[dataset].private
        folder = Outs.of(verb, self.track.name, name).folder(private)
        return read_table(folder / f"{dataset}.parquet")
