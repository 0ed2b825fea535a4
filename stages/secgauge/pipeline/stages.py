"""The stages of dvc.yaml after `plan`. Each replaces its outputs only once it has them all."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import json_bytes
from secgauge.core.settings import Kind
from secgauge.core.tables import Output, Schema, Table, read_table
from secgauge.pipeline import layout, lock, preflight, steps
from secgauge.pipeline.boards import Boards
from secgauge.pipeline.layout import BOARD, Outs
from secgauge.pipeline.params import PARAMS, load_params
from secgauge.pipeline.scoring import Scorer
from secgauge.runner.journal import EXPORT_SUFFIX
from secgauge.runner.work import Runner

T = TypeVar("T")


class Stages:
    """One track's stages."""

    def __init__(self, track: str, runner: Runner, pay_again: bool = False) -> None:
        self.track = tracks.load(track)
        self.settings = load_params([track])[track]
        self._runner, self._pay_again = runner, pay_again
        self._cases = cache(lambda dataset: self._stored("prepare", dataset, dataset))

    def prepare(self, name: str) -> None:
        dataset = _named(self.settings.datasets, name)
        cases = steps.prepare(self.track, dataset, self.settings)
        groups = sorted(set(cases.frame[self.track.group].drop_nulls()))
        if self.track.claims and len(groups) > 1:
            raise BadInput(
                f"{PARAMS}: {self.track.name}.datasets.{name} mixes {', '.join(groups)}, which "
                "different systems take; list it once for each, with `only`"
            )
        for folder in sorted(self.track.reads(cases.frame)):
            if not folder.resolve().is_relative_to(dataset.path.resolve()):
                raise BadInput(
                    f"{dataset.path}: DVC would not notice a change to {folder}; put both in one "
                    "folder, and give that as the dataset's `path`"
                )
        files: tuple[dict[str, bytes], ...] = ({}, {})
        files[dataset.private][f"{name}.parquet"] = self.track.cases.parquet(cases)
        Outs.of("prepare", self.track.name, name).write(*files)

    def predict(self, name: str) -> None:
        system = _named(self.settings.systems, name)

        def work(dataset: str, runner: Runner) -> Output:
            cases = self._cases(dataset)
            return steps.predict(self.track, system, cases, self.settings, runner)

        self._on_each_dataset("predict", name, system, self.track.predictions, work)

    def judge(self, name: str) -> None:
        system = _named(self.settings.systems, name)
        judge = self.settings.judge_of(system)
        if judge is None or self.track.judging is None:
            raise BadInput(f"the {self.track.name} track has no judge; remove this stage")

        def work(dataset: str, runner: Runner) -> Output:
            tables = self._cases(dataset), self._stored("predict", name, dataset)
            return steps.judge(self.track, system, *tables, self.settings, runner)

        self._on_each_dataset("judge", name, judge, self.track.judging.verdicts, work)

    def score(self) -> None:
        together = {name: self._cases(name).frame for name in sorted(self.settings.datasets)}
        self.track.check_together(together, self.settings)
        metrics: dict[str, bytes] = {}
        files: tuple[dict[str, bytes], ...] = ({}, {})
        for dataset, entry in sorted(self.settings.datasets.items()):
            cases = self._cases(dataset)
            scorer = Scorer(self.track, cases, self.settings)
            names = [name for name in self.settings.systems if self._takes(name, dataset)]
            predictions = {name: self._stored("predict", name, dataset) for name in names}
            scores = {
                name: scorer.score(
                    table, self._stored("judge", name, dataset) if self.track.judging else None
                )
                for name, table in predictions.items()
            }
            frames = {name: table.frame for name, table in predictions.items()}
            boards = Boards(self.track, self.settings, dataset, cases.frame, frames, scores)
            for name, score in scores.items():
                metrics[f"{dataset}/{name}.json"] = json_bytes(score.headline)
                own = score.files | boards.pages(name)
                files[entry.private].update({f"{dataset}/{name}/{k}": v for k, v in own.items()})
            for name, values in scorer.controls.items():
                # No system's name has a dot.
                metrics[f"{dataset}/control.{name}.json"] = json_bytes(values)
            board = boards.completed(scorer.scoreboard(f"{self.track.name}: {dataset}", scores))
            files[False][f"{dataset}/{BOARD}"] = boards.stored(board)
        layout.write_score(self.track.name, metrics, *files)

    def _takes(self, name: str, dataset: str) -> bool:
        system = self.settings.systems[name]
        if dataset not in self.settings.datasets_of(system):
            return False
        return steps.claimed(self.track, system, self._cases(dataset), self.settings) is not None

    def _stored(self, verb: str, name: str, dataset: str) -> Table:
        folder = Outs.of(verb, self.track.name, name).folder(
            self.settings.datasets[dataset].private
        )
        return read_table(folder / f"{dataset}.parquet")

    def _on_each_dataset(
        self,
        verb: str,
        name: str,
        kind: Kind,
        schema: Schema,
        work: Callable[[str, Runner], Output],
    ) -> None:
        stage = lock.stage_name(verb, self.track.name, name)
        runner = replace(self._runner, title=stage)
        if kind.paid:
            runner = preflight.for_stage(self.track.name, verb, name, runner)
        outputs = Outs.of(verb, self.track.name, name)
        unreadable = lock.adopt_responses(stage) if kind.paid else set()
        public_runner = private_runner = runner
        if outputs.folder(private=False) in unreadable and not self._pay_again:
            unpushed = BadInput(
                f"dvc.lock says that {stage} was run, but its responses are in neither DVC's cache "
                "nor the remote; have them pushed, or set SECGAUGE_PAY_AGAIN=1 to buy them again"
            )
            public_runner = private_runner = replace(runner, forbid=unpushed)
        if outputs.folder(private=True) in unreadable and not self._pay_again:
            never_pushed = BadInput(
                f"dvc.lock says that {stage} was run on private data, whose responses are never "
                f"pushed and are not here; copy {runner.journal} from whoever ran it, or set "
                "SECGAUGE_PAY_AGAIN=1 to buy them again"
            )
            private_runner = replace(runner, forbid=never_pushed)
        files: tuple[dict[str, bytes], ...] = ({}, {})
        datasets = [
            dataset for dataset in sorted(self.settings.datasets) if self._takes(name, dataset)
        ]
        if not datasets:
            raise steps.unclaimed(self.track, f"{PARAMS}: {self.track.name}.systems.{name}")
        for dataset in datasets:
            private = self.settings.datasets[dataset].private
            output = work(dataset, private_runner if private else public_runner)
            folder = files[private]
            folder[f"{dataset}.parquet"] = schema.parquet(output.table)
            if output.responses:
                folder[f"{dataset}.{EXPORT_SUFFIX}"] = output.responses
        outputs.write(*files)


def _named(members: Mapping[str, T], name: str) -> T:
    if name not in members:
        raise BadInput(f"{PARAMS} has no {name!r} there; {suggest(name, members)}")
    return members[name]
