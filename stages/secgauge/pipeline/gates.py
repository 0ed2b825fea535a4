"""Finding the stored results, and the base, that `secgauge check` holds to gates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from secgauge import tracks
from secgauge.compare.assessment import assess
from secgauge.compare.gates import Notice
from secgauge.core.errors import BadInput
from secgauge.core.validation import validate
from secgauge.pipeline.base_tree import branch_point
from secgauge.pipeline.diffing import load_sides
from secgauge.pipeline.matrix import expanded
from secgauge.pipeline.params import PARAMS
from secgauge.pipeline.revisions import Revision, Stored
from secgauge.tracks.settings import Gate, Gating, TrackSettings


def hold_gates(params: Mapping[str, TrackSettings], base: str | None) -> tuple[list[Notice], int]:
    """Hold the workspace to its own gates and the base's. Gives the notices, and how many gates."""
    base = base or branch_point()
    if not base and any(gate.needs_base for each in params.values() for gate in each.gates):
        raise BadInput("a gate needs a base, and no main branch was found; give it with --base")
    revision = Revision(base) if base else None
    base_params = _gate_settings(revision) if revision else {}
    before, after = revision.results() if revision else {}, Revision().results()
    for track, settings in params.items():
        for number, gate in enumerate(settings.gates):
            if not any(_is_about(track, gate, each) for each in after.values()):
                where = f"{PARAMS}: {track}.gates.{number}"
                raise BadInput(f"{where}: {gate.system} is not scored there; correct its `dataset`")
    gates = [(track, gate) for track, each in params.items() for gate in each.gates]
    gates += [
        (track, gate)
        for track, each in base_params.items()
        for gate in each.gates
        if (track, gate) not in gates
    ]
    results = [
        load_sides(_with_all_metrics(before.get(name)), _with_all_metrics(after.get(name)))
        for name, stored in sorted((before | after).items())
        if any(_is_about(track, gate, stored) for track, gate in gates)
    ]
    return assess(results, base_params, params, default_gates=False).notices, len(gates)


def _is_about(track: str, gate: Gate, stored: Stored) -> bool:
    same_system = stored.track == track and gate.holds(stored.system)
    return same_system and gate.dataset in (None, stored.dataset)


def _with_all_metrics(stored: Stored | None) -> Stored | None:
    """A gate may name a metric that the committed file leaves out."""
    if stored is None or not stored.content("breakdown"):
        return stored
    overall = stored.table("breakdown").frame.filter(slice="all").select("metric", "value")
    return replace(stored, metrics=dict(overall.iter_rows()) | dict(stored.metrics))


def _gate_settings(revision: Revision) -> dict[str, TrackSettings]:
    """The part of a revision's params.yaml that gates read.

    The rest is not validated, since it may name files that the workspace no longer has.
    """
    found = {}
    for track, given in revision.params().items():
        if track not in tracks.TRACKS or not isinstance(given, dict):
            continue
        known = tracks.settings_model(track).system_kinds
        systems = {
            name: _without_files(known[each["kind"]], each)
            for name, each in (expanded(given, f"{PARAMS}: {track}").get("systems") or {}).items()
            if each.get("kind") in known
        }
        own = {key: given[key] for key in Gating.model_fields if key in given}
        read = validate(Gating, own, f"{PARAMS} of {revision.name}", [track])
        found[track] = TrackSettings.model_construct(datasets={}, systems=systems, **dict(read))
    return found


def _without_files(kind: Any, entry: Mapping[str, Any]) -> Any:
    """What a recording is a recording of is in its file, so only its settings' own word counts."""
    deterministic = entry.get("deterministic", False if kind.uses_prompt else None)
    return kind.model_construct(kind=entry["kind"], deterministic=deterministic)
