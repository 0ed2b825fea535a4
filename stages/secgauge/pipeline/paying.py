"""The terms on which `secgauge pr` buys answers.

On a developer's machine they are those of `dvc repro`. In CI the pull request wrote params.yaml,
so the budget comes from the environment, the addresses of keys from the base, and prices from the
base or the price library.
"""

import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, Incomplete, SecgaugeError
from secgauge.core.settings import Kind, Settings
from secgauge.providers.served import Batchable, Served
from secgauge.providers.settings import Model
from secgauge.runner.budget import Spending
from secgauge.tracks.settings import TrackSettings

BUDGET = "SECGAUGE_BUDGET_USD"
_DECIDE_THE_PRICE = {"kind", "base_url", "model", "command", "extra", "max_tokens_field"}


class Terms:
    def __init__(self, base: Mapping[str, TrackSettings]) -> None:
        self.in_ci = any(os.environ.get(name) for name in ("CI", "SECGAUGE_NO_CALLS"))
        self._shared = Spending(cap=_budget() if self.in_ci else None)
        self._own: dict[tuple[str, ...], Spending] = {}
        trusted = list(_models(base))
        self._prices = {_product(model): model.price for model in trusted if model.price}
        self._products = {_product(model) for model in trusted}
        self._keys = {model.key_use() for model in trusted}

    def spending(self, *stage: str) -> Spending:
        """In CI all work has one account. Elsewhere each stage has its own, as under DVC."""
        return self._shared if self.in_ci else self._own.setdefault(stage, Spending())

    def refusal(self, kind: Kind) -> SecgaugeError | None:
        """Why nothing may be bought from this system or judge, if there is a reason."""
        if cause := self._distrust(kind) if self.in_ci else None:
            return Incomplete(
                f"some answers are not stored, and {cause}; or run `dvc repro` and `dvc push`"
            )
        try:
            kind.check_key()
        except BadInput as missing_key:
            return Incomplete(str(missing_key))
        return None

    def _distrust(self, kind: Kind) -> str | None:
        if not self._shared.cap:
            return f"CI buys none without a budget; set {BUDGET} in the CI's own settings"
        if not isinstance(kind, Served):
            return None
        url, variable = kind.key_use()
        if (url, variable) not in {*self._keys, (kind.vendor_url, kind.vendor_key_env)}:
            return f"the base's params.yaml does not send {variable} to {url}; merge that first"
        if _product(kind) not in self._prices and not self._is_listed(kind):
            return (
                f"{BUDGET} cannot be kept, since the base's params.yaml has no `price` for "
                f"{kind.model} with this address and `extra`, and no list price can stand in; "
                "merge one first"
            )
        if kind.output_limit() is None:
            return f"{BUDGET} cannot be kept without `max_tokens`; set it"
        return None

    def _is_listed(self, model: Model) -> bool:
        """Whether a list price bounds its calls. New request fields, such as `n`, can undo that."""
        settings = dict(model)
        is_plain = not (settings.get("extra") or settings.get("max_tokens_field"))
        return (is_plain or _product(model) in self._products) and model.list_price() is not None

    def capped(self, value: Any) -> Any:
        """Settings in which each model has a trusted price, and no more than the CI's budget."""
        if isinstance(value, dict):
            return {key: self.capped(item) for key, item in value.items()}
        if not (self._shared.cap and isinstance(value, Settings)):
            return value
        changes = {key: new for key, old in value if (new := self.capped(old)) != old}
        if isinstance(value, Model) and value.costs_money():
            own = math.inf if value.budget_usd is None else self._shared.usd + value.budget_usd
            changes["budget_usd"] = min(self._shared.cap, own)
            if _product(value) in self._prices:
                changes["price"] = self._prices[_product(value)]
            elif not value.key_use() or (value.price and self._is_listed(value)):
                # It is charged the list price or, if it is an adapter, what it reports.
                changes["price"] = None
            if isinstance(value, Batchable):
                # A job's journal ends with it, so a batch that outlived it would be bought again.
                changes["batch"] = False
        return value.model_copy(update=changes)


def _budget() -> float | None:
    text = os.environ.get(BUDGET, "").strip()
    try:
        if 0 <= (amount := float(text or 0)) < math.inf:
            return amount
    except ValueError:
        pass
    raise BadInput(f"{BUDGET} is {text!r}; set it to a number of US dollars, such as 2.50")


def _models(params: Mapping[str, TrackSettings]) -> Iterator[Model]:
    for settings in params.values():
        for system in settings.systems.values():
            kinds: list[Kind | None] = [system, settings.judge_of(system)]
            yield from (it for it in kinds if isinstance(it, Model))


def _product(model: Model) -> str:
    return digest(model.model_dump(mode="json", include=_DECIDE_THE_PRICE))
