"""The stages of dvc.yaml after `plan`. Each replaces its outputs only once it has them all."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from secgauge import tracks
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import json_bytes, replace_folder
from secgauge.core.settings import Kind
from secgauge.core.tables import Schema, Table, read_table
from secgauge.pipeline import layout, lock, steps
from secgauge.pipeline.layout import Outs
from secgauge.pipeline.params import PARAMS, load_params
from secgauge.pipeline.scoring import Scorer
from secgauge.providers.settings import Model
from secgauge.runner.journal import EXPORT_SUFFIX
from secgauge.runner.session import Runner
from secgauge.tracks.track import Output

T = TypeVar("T")


class Stages:
    """One track's stages."""

    def __init__(self, track: str, runner: Runner, pay_again: bool = False) -> None:
        self.track = tracks.load(track)
        self.settings = load_params([track])[track]
        self._runner, self._pay_again = runner, pay_again

    def prepare(self, name: str) -> None:
        dataset = _named(self.settings.datasets, name)
        cases = steps.prepare(self.track, dataset, self.settings)
        files: tuple[dict[str, bytes], ...] = ({}, {})
        files[dataset.private][f"{name}.parquet"] = self.track.cases.parquet(cases)
        Outs.of("prepare", self.track.name, name).write(*files)

    def predict(self, name: str) -> None:
        system = _named(self.settings.systems, name)

        def work(dataset: str, runner: Runner) -> Output:
            cases = self.stored("prepare", dataset, dataset)
            return steps.predict(self.track, system, cases, self.settings, runner)

        self._on_each_dataset("predict", name, system, self.track.predictions, work)

    def judge(self, name: str) -> None:
        system = _named(self.settings.systems, name)
        judge = self.settings.judge_of(system)
        if judge is None or self.track.judging is None:
            raise BadInput(f"the {self.track.name} track has no judge; remove this stage")

        def work(dataset: str, runner: Runner) -> Output:
            tables = self.stored("prepare", dataset, dataset), self.stored("predict", name, dataset)
            return steps.judge(self.track, system, *tables, self.settings, runner)

        self._on_each_dataset("judge", name, judge, self.track.judging.verdicts, work)

    def score(self) -> None:
        metrics, sections = {}, []
        files: tuple[dict[str, bytes], ...] = ({}, {})
        for dataset, entry in sorted(self.settings.datasets.items()):
            scorer = Scorer(self.track, self.stored("prepare", dataset, dataset), self.settings)
            scores = {
                name: scorer.score(
                    self.stored("predict", name, dataset),
                    self.stored("judge", name, dataset) if self.track.judging else None,
                )
                for name, system in self.settings.systems.items()
                if dataset in self.settings.datasets_of(system)
            }
            for name, score in scores.items():
                metrics[f"{dataset}/{name}.json"] = json_bytes(score.headline)
                for file, content in score.files.items():
                    files[entry.private][f"{dataset}/{name}/{file}"] = content
            for name, values in scorer.controls.items():
                # No system's name has a dot.
                metrics[f"{dataset}/control.{name}.json"] = json_bytes(values)
            sections.append(scorer.scoreboard(f"{self.track.name}: {dataset}", scores).markdown())
        files[False][layout.REPORT.name] = "\n".join(sections).encode()
        Outs.of("score", self.track.name).write(*files)
        # Git keeps no empty folder, and DVC would take its absence for a change.
        replace_folder(layout.METRICS / self.track.name, metrics or {"none.json": b"{}\n"})

    def stored(self, verb: str, name: str, dataset: str) -> Table:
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
        if isinstance(kind, Model) and not lock.adopt_responses(stage) and not self._pay_again:
            unshared = BadInput(
                f"dvc.lock says that {stage} was run, but its responses are in neither DVC's cache "
                "nor the remote; have them pushed, or set SECGAUGE_PAY_AGAIN=1 to buy them again"
            )
            runner = replace(runner, forbid=unshared)
        files: tuple[dict[str, bytes], ...] = ({}, {})
        for dataset in self.settings.datasets_of(self.settings.systems[name]):
            output, folder = work(dataset, runner), files[self.settings.datasets[dataset].private]
            folder[f"{dataset}.parquet"] = schema.parquet(output.table)
            if output.responses:
                folder[f"{dataset}.{EXPORT_SUFFIX}"] = output.responses
        Outs.of(verb, self.track.name, name).write(*files)


def _named(members: Mapping[str, T], name: str) -> T:
    if name not in members:
        raise BadInput(f"{PARAMS} has no {name!r} there; {suggest(name, members)}")
    return members[name]
