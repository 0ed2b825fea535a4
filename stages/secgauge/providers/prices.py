"""List prices, from the table that comes with the genai-prices library. Nothing is fetched.

The library takes a few tenths of a second to import, so that waits until a price is needed.
"""

import re
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from secgauge.providers.messages import Json
from secgauge.providers.settings import Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

# Models that only one vendor sells. At an unknown address, such a name means a gateway to it.
_VENDORS = {"openai": r"gpt-\d|o\d", "anthropic": "claude-"}
_DATE = r"-(\d{8}|\d{4}-\d\d-\d\d)$"
_FIELDS_THAT_CHOOSE_A_RATE = ("service_tier", "speed")
_CHARGES_THAT_WE_CANNOT_COUNT = ("requests_kcount", "output_reasoning_mtok")


def list_price(url: str, model: str, input_tokens: int, fields: Json) -> Price | None:
    """Today's price of a call with this much input and these further `fields`, if it is listed."""
    if (listed := _find(url, model.lower())) is None:
        return None
    context = {name: str(fields[name]) for name in _FIELDS_THAT_CHOOSE_A_RATE if name in fields}
    rates = vars(listed.get_prices(datetime.now(UTC), context))
    if rates.get("input_mtok") is None or any(map(rates.get, _CHARGES_THAT_WE_CANNOT_COUNT)):
        return None
    price = {"output": 0.0}
    for name in Price.model_fields:
        if (rate := rates.get(f"{name}_mtok")) is not None:
            # Above a tier's start, its rate holds for all of the call's tokens.
            reached = [it.price for it in getattr(rate, "tiers", ()) if input_tokens > it.start]
            price[name] = float(reached[-1] if reached else getattr(rate, "base", rate))
    return Price(**price)


@cache
def _find(url: str, model: str) -> "ModelInfo | None":
    vendor = next((name for name, start in _VENDORS.items() if re.match(start, model)), None)
    if vendor is None and not url.startswith("https://"):
        return None
    from genai_prices.data_snapshot import get_snapshot

    table = get_snapshot()
    for seller in table.providers:
        if re.match(seller.api_pattern, url):
            return seller.find_model(model, all_providers=table.providers)
    found = table.find_provider(None, vendor, None).find_model(model) if vendor else None
    # The library matches loosely, and a local model may be named after the one that it imitates.
    return found if found and found.id in (model, re.sub(_DATE, "", model)) else None
