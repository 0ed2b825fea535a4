"""From the results before and after a change to the verdicts and the gates that it missed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from secgauge.compare.aligning import Sides as Sides
from secgauge.compare.deciding import compare_sides
from secgauge.compare.gates import Held, Notice, hold
from secgauge.compare.guards import Criteria
from secgauge.compare.verdict import Comparison, decided
from secgauge.core.markdown import some
from secgauge.tracks.settings import AcceptedLoss, Gate, TrackSettings

Params = Mapping[str, TrackSettings]


@dataclass(frozen=True)
class Assessment:
    comparisons: list[Comparison]
    notices: list[Notice]
    """The gates that were missed or could not apply, and the losses that were accepted."""

    @property
    def failed(self) -> bool:
        return any(notice.failed for notice in self.notices)


def assess(
    results: Sequence[Sides],
    base_params: Params,
    head_params: Params,
    *,
    default_gates: bool = True,
) -> Assessment:
    """Compare each result with its base, and hold it to its gates.

    `results` has an entry for each system and dataset that either side scores. Each side's
    `metrics` should hold all its values (`Score.values`), since a gate may name any of them. Both
    params are by track; `base_params` is empty if the base has no workspace.

    The base's gates and the head's both apply. A system for which the base has no gate gets the
    default ones. A result with no base is held to its absolute gates alone.

        found = assess(results, base_params, head_params)
        comment("From main to the workspace", found.comparisons, {}, found.notices)  # or `plain`
        [each.as_json() for each in found.comparisons]
        found.failed

    `comment` and `plain` are in `secgauge.report.comment`.
    """
    compared: dict[tuple[str, Criteria, bool], Comparison] = {}

    def comparison(sides: Sides, criteria: Criteria, base_scoring: bool = False) -> Comparison:
        key = sides.name, criteria, base_scoring
        if key not in compared:
            if base_scoring and "floors" not in (usual := comparison(sides, criteria)).why:
                return usual
            compared[key] = compare_sides(sides, criteria, base_scoring=base_scoring)
        return compared[key]

    gates: list[Held] = []
    shown, notices = [], []
    for sides in results:
        base, head = base_params.get(sides.track), head_params.get(sides.track)
        shown.append(comparison(sides, Criteria.of(head) if head else Criteria()))
        accepted = _accepted(sides, base, head)
        notices += [_accepted_notice(sides, each) for each in accepted]
        if sides.head or not any(each.removed for each in accepted):
            cases = [case for each in accepted for case in each.cases]
            gates += _gates(sides, base, head, cases, default_gates)
    # Looser scoring must not hide a loss, so each gate is held under both sides' scoring.
    for base_scoring in (False, True):
        tested = {
            (it.sides.name, it.criteria): comparison(it.sides, it.criteria, base_scoring)
            for it in gates
            if it.gate.needs_base
        }
        verdicts = dict(zip(tested, decided(list(tested.values())), strict=True))
        for held in gates:
            found = verdicts.get((held.sides.name, held.criteria))
            found = found or comparison(held.sides, held.criteria, base_scoring)
            if not base_scoring or "floors" in found.why:
                notices += hold(held, found, base_scoring)
    return Assessment(decided(shown), list(dict.fromkeys(notices)))


def _accepted(
    sides: Sides, base: TrackSettings | None, head: TrackSettings | None
) -> list[AcceptedLoss]:
    """A line that the base has too is spent, or it would accept every later loss in its cases."""
    return [
        each
        for each in (head.accept if head else ())
        if (each.system, each.dataset) == (sides.system, sides.dataset)
        and not (base and each in base.accept)
    ]


def _accepted_notice(sides: Sides, loss: AcceptedLoss) -> Notice:
    what = "its removal" if loss.removed else f"any loss in {some(loss.cases, sides.private, 100)}"
    reason = "" if sides.private else f" The reason given: {loss.reason[:500]}"
    return Notice(f"For {sides.name}, params.yaml accepts {what}.{reason}", failed=False)


def _gates(
    sides: Sides,
    base: TrackSettings | None,
    head: TrackSettings | None,
    accepted: Sequence[str],
    default_gates: bool,
) -> Iterator[Held]:
    """Each gate goes by the primary metric and the guards of the side that sets it."""
    deterministic = _is_deterministic(sides, [each for each in (base, head) if each])
    for settings, from_base in ((base, True), (head if sides.head else None, False)):
        if settings is None:
            continue
        for number, gate in enumerate(settings.gates):
            if gate.holds(sides.system) and gate.dataset in (None, sides.dataset):
                file = "params.yaml of the base" if from_base else "params.yaml"
                where = f"{file}: {sides.track}.gates.{number}"
                criteria = Criteria.of(settings, gate, accepted)
                yield Held(sides, gate, where, criteria, deterministic, from_base)
    own = (it for it in (base.gates if base else ()) if it.holds(sides.system))
    is_gated = any(gate.dataset in (None, sides.dataset) for gate in own)
    if default_gates and base and sides.base and not is_gated:
        gate, criteria = (
            Gate(system=sides.system, no_regression=True),
            Criteria.of(base, None, accepted),
        )
        yield Held(sides, gate, "", criteria, deterministic, from_base=True, default=True)


def _is_deterministic(sides: Sides, params: Sequence[TrackSettings]) -> bool:
    """Either side's word is enough, so that a pull request cannot turn it off for itself."""
    systems = [it.systems[sides.system] for it in params if sides.system in it.systems]
    return any(system.is_deterministic() for system in systems)
