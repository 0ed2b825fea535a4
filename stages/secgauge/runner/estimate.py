"""What a run would still have to buy."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from secgauge.providers.messages import Usage
from secgauge.providers.settings import Model
from secgauge.runner.budget import price_of, request_bytes
from secgauge.runner.session import Session

_BYTES_PER_TOKEN = 4
_ASSUMED_OUTPUT_TOKENS = 200


@dataclass(frozen=True)
class Estimate:
    stored: int
    calls: int
    input_tokens: int
    output_tokens: int
    output_basis: str
    cost_usd: float | None


def estimate(settings: Model, sessions: Sequence[Session]) -> Estimate:
    """For one model's sessions, once they have done their work in a dry run."""
    stored = {key: answer for each in sessions for key, answer in each.answers.items()}
    lacking = {key: request for each in sessions for key, request in each.lacking.items()}
    seen = [usage.output for answer in stored.values() if (usage := answer.completion.usage)]
    if seen:
        each, basis = fmean(seen), "stored answers"
    elif limit := settings.output_limit():
        each, basis = limit, "max_tokens"
    else:
        each, basis = _ASSUMED_OUTPUT_TOKENS, f"{_ASSUMED_OUTPUT_TOKENS} a call"
    calls = len(lacking)
    size = sum(map(request_bytes, lacking.values()))
    usage = Usage(round(size / _BYTES_PER_TOKEN), round(each * calls))
    cost = price_of(usage, settings.price) if settings.price else None if calls else 0.0
    return Estimate(len(stored), calls, usage.input, usage.output, basis, cost)
