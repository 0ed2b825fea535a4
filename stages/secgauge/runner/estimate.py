"""What a run would still have to buy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean

from secgauge.core.errors import SecgaugeError
from secgauge.providers.messages import Request, Usage
from secgauge.providers.served import Batchable
from secgauge.providers.settings import Model
from secgauge.runner.budget import request_bytes
from secgauge.runner.costs import price_of

_BYTES_PER_TOKEN = 4
_ASSUMED_OUTPUT_TOKENS = 200


@dataclass
class Tally:
    """What one system had and lacked on one dataset, by journal key."""

    stored: dict[str, Usage | None] = field(default_factory=dict)
    missing: dict[str, Request | None] = field(default_factory=dict)
    """The request is None for work that is no model call, such as an audit."""
    follow_ups: dict[str, int] = field(default_factory=dict)
    """The most calls that each missing answer can lead to."""
    model: Model | None = None
    """None for a program."""
    unsearched: SecgaugeError | None = None
    """Why some of what is missing may be stored after all."""

    def add_missing(
        self, key: str, request: Request | None, follow_ups: int, unsearched: SecgaugeError | None
    ) -> None:
        self.missing[key], self.unsearched = request, unsearched
        self.follow_ups[key] = max(self.follow_ups.get(key, 0), follow_ups)


@dataclass(frozen=True)
class Estimate:
    """None stands for a number that is unknown."""

    stored: int
    calls: int | None
    input_tokens: int | None = None
    output_tokens: int | None = None
    output_basis: str | None = None
    cost_usd: float | None = None
    remarks: Sequence[str] = ()


def estimate(tallies: Sequence[Tally], awaits_system: bool = False) -> Estimate:
    """From one system's dry run. `awaits_system` is for a judge whose system has yet to answer."""
    stored = {key: usage for each in tallies for key, usage in each.stored.items()}
    missing = {key: request for each in tallies for key, request in each.missing.items()}
    calls = len(missing)
    remarks = sorted({str(each.unsearched) for each in tallies if each.unsearched})
    model = next((each.model for each in tallies), None)
    if awaits_system:
        remarks.append("its calls depend on answers that the system has yet to give")
        return Estimate(len(stored), None, remarks=remarks)
    if model is None:
        remarks.append("each call is a whole run of the program, at a cost that only it knows")
        return Estimate(len(stored), calls, cost_usd=None if calls else 0.0, remarks=remarks)
    follow_ups = {key: most for each in tallies for key, most in each.follow_ups.items()}
    if later_calls := sum(follow_ups.values()):
        remarks.append(
            f"at most {calls + later_calls} calls, since answers can lead to later turns and "
            "second tries, which the table leaves out"
        )
    if seen := [usage.output for usage in stored.values() if usage]:
        each, basis = fmean(seen), "stored answers"
    elif limit := model.output_limit():
        each, basis = limit, "max_tokens"
    else:
        each, basis = _ASSUMED_OUTPUT_TOKENS, f"{_ASSUMED_OUTPUT_TOKENS} a call"
    inputs = [request_bytes(it) / _BYTES_PER_TOKEN for it in missing.values() if it]
    usage = Usage(round(sum(inputs)), round(each * calls))
    cost = _cost(model, inputs, usage) if calls else 0.0
    return Estimate(len(stored), calls, usage.input, usage.output, basis, cost, remarks)


def _cost(model: Model, inputs: Sequence[float], total: Usage) -> float | None:
    """Each call is priced by its own input, since a long one may have a higher rate."""
    in_batch = isinstance(model, Batchable) and model.batch
    cost = 0.0
    for price, sizes in groupby(sorted(inputs), lambda size: model.price_for(round(size))):
        if price is None:
            return None
        group = list(sizes)
        output = round(total.output * len(group) / len(inputs))
        cost += price_of(Usage(round(sum(group)), output), price, in_batch)
    return cost
