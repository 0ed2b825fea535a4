"""From the options of `secgauge sweep` to each variant's settings, and back to params.yaml."""

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Self

from secgauge import tracks
from secgauge.cli.options import Values, assign, one_off_section, parse_judge, validated
from secgauge.core.errors import BadInput, suggest
from secgauge.core.settings import Kind
from secgauge.core.yaml_editing import put
from secgauge.pipeline import matrix
from secgauge.pipeline.params import PARAMS, load_params, read_params, read_yaml
from secgauge.providers.settings import Model
from secgauge.sweep.running import IT, Variant, with_system
from secgauge.tracks.settings import TrackSettings
from secgauge.workspace.entries import with_types

Choice = Mapping[str, str]
"""Each varied key and one of its values, as text."""

_NOT_OF_ONE_SYSTEM = ("datasets", "systems", "gates", "accept", "baseline")


def parse_vary(options: Sequence[str]) -> dict[str, list[str]]:
    """Each key's values, from `KEY=A,B` or, for values with commas, `KEY=[A, B]` in YAML."""
    varied: dict[str, list[str]] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        values = read_yaml(text, f"--vary {key}") if text.startswith("[") else text.split(",")
        texts = [_text(value).strip() for value in values]
        if not texts or not all(texts):
            raise BadInput(f"--vary {key}: a value is empty; write {key}=A,B, with null for none")
        if key in varied:
            raise BadInput(f"--vary {key}: is given twice; list its values together")
        if len(set(texts)) < len(texts):
            raise BadInput(f"--vary {key}: has a value twice; remove one")
        varied[key] = texts
    return varied


def is_unpriced(model: Model) -> bool:
    """Whether it is an adapter whose cost is known only if its replies state one."""
    return model.price is None and not model.knows_cost


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


@dataclass
class Start:
    """What the variants are variants of: a track's section with one dataset and one system."""

    track: str
    section: Values
    name: str
    """The name for the winner's entry."""
    dataset: str
    """The dataset's name or path, for the winner's `tuned_on`."""
    written: Values = field(default_factory=dict)
    """The track's settings that params.yaml has already."""
    varied: dict[str, list[str]] = field(default_factory=dict)
    """What the system's own `vary` lists."""
    baseline: tuple[str, Values] | None = None
    """Another system to take as the incumbent, as typed and as settings."""
    own_keys: Values = field(default_factory=dict)
    """The system's keys that name datasets, and that a variant on one dataset cannot have."""

    @classmethod
    def of_options(cls, track: str, data: str, baseline: str | None, **options: Any) -> Self:
        section = one_off_section(track, data, baseline=baseline, **options)
        start = cls(track, section, "winner", Path(data).as_posix())
        if baseline:
            start.baseline = baseline, section["systems"].pop(section.pop("baseline"))
        return start

    @classmethod
    def of_workspace(
        cls,
        track: str,
        name: str,
        dataset: str | None,
        judge: str | None,
        assignments: Sequence[str],
    ) -> Self:
        if not PARAMS.exists():
            raise BadInput(f"--data: missing; give it, or change to a folder with a {PARAMS}")
        settings = load_params([track])[track]
        if name not in (entries := settings.entries()):
            raise BadInput(
                f"--system: without --data it names a system in {PARAMS}, and {track} has no "
                f"{name!r}; {suggest(name, entries) if entries else 'add one'}"
            )
        datasets = settings.datasets_of(settings.systems[entries[name][0]])
        if dataset is None and len(datasets) == 1:
            dataset = datasets[0]
        if dataset is None or dataset not in settings.datasets:
            remedy = suggest(dataset or "", settings.datasets)
            raise BadInput(f"--dataset: should name the dataset to choose on; {remedy}")
        whole = read_yaml(read_params(), PARAMS)[track]
        written = {key: value for key, value in whole.items() if key not in _NOT_OF_ONE_SYSTEM}
        system = dict(whole["systems"][name])
        vary = system.pop("vary", None)
        own_keys = {key: system.pop(key) for key in ("datasets", "tuned_on") if key in system}
        if "tuned_on" in own_keys:
            own_keys["tuned_on"] = settings.systems[entries[name][0]].tuned_on
        section = written | {"datasets": {IT: whole["datasets"][dataset]}, "systems": {IT: system}}
        start = cls(track, deepcopy(section), name, dataset, written, own_keys=own_keys)
        for key, values in matrix.axes(vary, name).items() if vary else ():
            start.varied[key] = [_text(value) for value in values.values()]
        if judge:
            start.section["judge"] = parse_judge(track, judge)[1]
        for assignment in assignments:
            start._assign(start.section, assignment, "--set")
        return start

    def choices(self, varied: Mapping[str, Sequence[str]]) -> list[Choice]:
        """Every combination, with the incumbent first."""
        varied = {**self.varied, **varied}
        if (count := prod(map(len, varied.values()))) > matrix.MOST_VARIANTS:
            raise BadInput(f"--vary: makes {count} variants; keep to {matrix.MOST_VARIANTS}")
        found: list[Choice] = [{"baseline": self.baseline[0]}] if self.baseline else []
        found += [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]
        if not varied or len(found) < 2:
            raise BadInput("--vary: a sweep needs two variants or more; write --vary KEY=A,B")
        return found

    def variant(self, choice: Choice, budget: float | None) -> Variant:
        """With a `budget`, each model that is paid for gets it as its `budget_usd`."""
        section = self._section(choice)
        try:
            settings = validated(self.track, section)
            if budget is not None:
                system, own = settings.systems[IT], section["systems"][IT]
                judge = own.get("judge") or section.get("judge", {})
                # `budget_usd` is refused for an adapter without `price`, which may report no cost.
                # A sweep can allow it, because it stops at the first cost that is unknown.
                unpriced = isinstance(system, Model) and is_unpriced(system)
                limited: list[tuple[Kind | None, Values]] = [(settings.judge_of(system), judge)]
                if not unpriced:
                    limited.append((system, own))
                for kind, values in limited:
                    if kind and kind.costs_money() and "budget_usd" in type(kind).model_fields:
                        values["budget_usd"] = budget
                settings = validated(self.track, section)
                if unpriced and system.costs_money():
                    settings = with_system(settings, budget_usd=budget)
        except BadInput as error:
            shown = " ".join(map("=".join, choice.items()))
            raise BadInput(f"with {shown}: {error}") from None
        return Variant(choice, settings)

    def entry(self, choice: Choice) -> str:
        """The YAML that gives params.yaml this variant, marked as tuned on the dataset."""
        section = self._section(choice)
        settings: TrackSettings = validated(self.track, section)
        section = with_types(section, settings.model_dump(mode="json", serialize_as_any=True))
        tuned_on = list(dict.fromkeys([*self.own_keys.get("tuned_on", ()), self.dataset]))
        system = section["systems"][IT] | self.own_keys | {"tuned_on": tuned_on}
        shared = {
            key: value
            for key, value in section.items()
            if key not in _NOT_OF_ONE_SYSTEM and value != self.written.get(key)
        }
        whole = shared | {"systems": {self.name: system}}
        return put(f"{self.track}: {{}}\n", [self.track], whole, PARAMS)

    def _section(self, choice: Choice) -> Values:
        section = deepcopy(self.section)
        if self.baseline and choice == {"baseline": self.baseline[0]}:
            return section | {"systems": {IT: deepcopy(self.baseline[1])}}
        if "kind" in choice:
            section["systems"][IT]["kind"] = choice["kind"]
        for key, value in choice.items():
            if key != "kind":
                self._assign(section, f"{key}={value}", "--vary")
        return section

    def _assign(self, section: Values, assignment: str, option: str) -> None:
        """As `--set` does, except that a varied key goes to the system before the track."""
        model, system = tracks.settings_model(self.track), section["systems"][IT]
        if (kind := system.get("kind")) not in model.system_kinds:
            raise BadInput(
                f"{option}: unknown kind {kind!r}; {suggest(str(kind), model.system_kinds)}"
            )
        owners: list[tuple[Any, Values]] = [(model, section), (model.system_kinds[kind], system)]
        if option == "--vary":
            owners.reverse()
        if model.judge_kinds and "judge" in section:
            owners.append((model.judge_kinds[section["judge"]["kind"]], section["judge"]))
        assign(assignment, [*owners, (model.dataset_model, section["datasets"][IT])], option)
