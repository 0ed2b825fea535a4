"""Entering datasets, systems and settings in params.yaml, once they are known to work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.variants import entry_of
from secgauge.core.yaml_editing import Keys, put, save_changed
from secgauge.pipeline import installed, steps
from secgauge.pipeline.dvc_file import PIPELINE, read_pipeline, staged_tracks, stages_of, watching
from secgauge.pipeline.params import EMPTY_TRACK, PARAMS, parse_params, read_params, read_yaml
from secgauge.pipeline.plan import check_trackable
from secgauge.tracks.settings import TrackSettings
from secgauge.workspace import stages, workflows

Values = dict[str, Any]


@dataclass
class Addition:
    """What is to go into one track's section, with values as they were typed."""

    track: str
    datasets: dict[str, Values] = field(default_factory=dict)
    systems: dict[str, Values] = field(default_factory=dict)
    settings: Values = field(default_factory=dict)


def name_from(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-_")[:60]


class Draft:
    """params.yaml as it will be. Nothing is written before `save`."""

    def __init__(self) -> None:
        self._text = read_params()
        self.summary: list[str] = []

    def settings(self, track: str) -> TrackSettings:
        return parse_params(self._text, [track])[track]

    def params(self) -> dict[str, TrackSettings]:
        return parse_params(self._text)

    def check_free(self, new: Addition) -> None:
        now = self.settings(new.track)
        for section in ("datasets", "systems"):
            for name in getattr(new, section).keys() & set(map(entry_of, getattr(now, section))):
                raise BadInput(
                    f"{PARAMS}: {new.track}.{section}.{name} exists; give another --name"
                )

    def enter(self, new: Addition) -> None:
        self.check_free(new)
        if new.track not in read_yaml(self._text, PARAMS):
            self._text = put(self._text, [new.track], EMPTY_TRACK, PARAMS)
        known = tracks.settings_model(new.track).system_kinds
        for system in new.systems.values():
            # Git moves a last line that two branches' systems share out of their conflict.
            if (main := known[system["kind"]].main_setting or "") in system:
                system[main] = system.pop(main)
            if "version" in known[system["kind"]].pins and "executable" not in system:
                version = installed.installed_version(system["kind"])
                system.update({"version": version} | system if version else {})
        for name, tool in self._tried(new).systems.items():
            is_unpinned = name in new.systems and "version" not in new.systems[name]
            if is_unpinned and (version := tool.version_to_pin()):
                new.systems[name] = {"version": version} | new.systems[name]
        self._split(new)
        self.check_free(new)
        self._confine_recordings(new)
        typed = self._tried(new).model_dump(mode="json", serialize_as_any=True)
        self._text = self._with(new, typed)
        check_trackable(new.track, self.settings(new.track))
        self.summary += [f"{new.track} system {name}" for name in new.systems]
        self.summary += [f"{new.track} setting {name}" for name in new.settings]

    def save(self) -> None:
        """Write params.yaml, with the stages and CI's install lines that it now needs."""
        params, pipeline = self.params(), read_pipeline()
        if params.keys() - staged_tracks(pipeline):
            pipeline = stages.renewed(pipeline, params)
        texts = {PARAMS: self._text, PIPELINE: watching(pipeline, params)}
        # secgauge's own workflows install it from the checkout.
        if "locate" in stages_of(pipeline):
            texts |= workflows.renewed(params)
        save_changed(texts)

    def _tried(self, new: Addition) -> TrackSettings:
        return parse_params(self._with(new, {}), [new.track])[new.track]

    def _with(self, new: Addition, typed: Values) -> str:
        text = self._text
        entries = [
            *((("datasets", name), values) for name, values in new.datasets.items()),
            *((("systems", name), values) for name, values in new.systems.items()),
            *_leaves((), new.settings),
        ]
        for keys, value in entries:
            like: Any = typed
            for key in keys:
                like = like.get(key) if isinstance(like, dict) else None
            text = put(text, [new.track, *keys], with_types(value, like), PARAMS)
        return text

    def _split(self, new: Addition) -> None:
        """Read each dataset, and list it once for each group that different systems take."""
        track, settings = tracks.load(new.track), self._tried(new)
        for name, values in list(new.datasets.items()):
            cases = steps.prepare(track, settings.datasets[name], settings).frame
            counts = dict(sorted(cases[track.data.group].drop_nulls().value_counts().iter_rows()))
            if not track.data.claims or len(counts) < 2:
                self.summary.append(f"{new.track} dataset {name}: {len(cases):,} cases")
                continue
            del new.datasets[name]
            for group, count in counts.items():
                new.datasets[f"{name}-{group}"] = values | {"only": [group]}
                self.summary.append(f"{new.track} dataset {name}-{group}: {count:,} cases")

    def _confine_recordings(self, new: Addition) -> None:
        """Answers that were recorded for one dataset say nothing of another."""
        if not new.datasets:
            return
        now, then = self.settings(new.track), self._tried(new)
        for name, system in then.systems.items():
            if not system.is_recording or system.datasets:
                continue
            if name in new.systems:
                new.systems[name]["datasets"] = list(new.datasets)
            else:
                keys = [new.track, "systems", entry_of(name), "datasets"]
                self._text = put(self._text, keys, list(now.datasets), PARAMS)


def _leaves(keys: Keys, values: Values) -> Iterator[tuple[Keys, Any]]:
    """A judge or a tool is replaced whole. Of other nested settings, the rest stay."""
    for key, value in values.items():
        if isinstance(value, dict) and value and "kind" not in value:
            yield from _leaves((*keys, key), value)
        else:
            yield (*keys, key), value


def with_types(given: Any, checked: Any) -> Any:
    """`given`, with its text as the numbers, flags and lists that its settings made of it."""
    if isinstance(given, dict) and isinstance(checked, dict):
        return {key: with_types(value, checked.get(key)) for key, value in given.items()}
    return checked if isinstance(given, str) and isinstance(checked, int | float | list) else given
