"""What an answer cost.

A list price is stored with the response when it is bought, so that a stored answer's cost does
not move when the price library does. An answer without one keeps the cost that it always had.
"""

from secgauge.providers.messages import Completion, Json, Usage, without_unset
from secgauge.providers.settings import Model, Price

BATCH_SHARE = 0.5
"""The share of the ordinary price that a request in a batch costs."""
_BILL = "secgauge_bill"


def price_of(usage: Usage, price: Price, in_batch: bool = False) -> float:
    cached = ((usage.cache_read, price.cache_read), (usage.cache_write, price.cache_write))
    total = usage.input * price.input + usage.output * price.output
    total += sum(tokens * (rate - price.input) for tokens, rate in cached if rate is not None)
    return total / 1e6 * (BATCH_SHARE if in_batch else 1)


def with_bill(
    response: Json, completion: Completion, settings: Model, in_batch: bool = False
) -> Json:
    """A fresh response, with the terms on which it was bought."""
    price = None
    if completion.usage and completion.cost_usd is None and settings.price is None:
        price = settings.list_price(completion.usage.input, response.get("service_tier"))
    bill = without_unset(
        price=price and price.model_dump(exclude_none=True), share=BATCH_SHARE if in_batch else None
    )
    return response | {_BILL: bill} if bill else response


def cost_of(completion: Completion, price: Price | None, response: Json) -> float | None:
    """By the user's `price`, the server's figure or the stored price, in that order.

    None where it is unknown, which is not the same as free.
    """
    bill = response.get(_BILL, {})
    if price is None and completion.cost_usd is None and "price" in bill:
        price = Price(**bill["price"])
    if price is None or completion.usage is None:
        return completion.cost_usd
    return price_of(completion.usage, price) * float(bill.get("share", 1))
