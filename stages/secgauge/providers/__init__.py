"""One module per way to reach a model.

A provider sends one request and reads one response. Retries, the journal and the budget live
above it, in `runner`. To add one, write a module in kinds/ that is a `Provider`.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, cast

from secgauge.core.errors import BadInput
from secgauge.core.registry import Registry, module_with, plugin_fault
from secgauge.providers.failures import Transient, declined
from secgauge.providers.messages import Completion, Json, Request, Stop
from secgauge.providers.tool_names import with_real_names
from secgauge.providers.usage import read_amount

PROVIDERS = Registry(
    "secgauge.providers",
    f"{__name__}.kinds",
    module_with("connect", "read", "check", SETTINGS=f"{__name__}.settings:Model"),
)

Send = Callable[[Request], Awaitable[Json]]


class Provider(Protocol):
    """A module with these functions and `SETTINGS`, a subclass of `Model`. See kinds/mock.py."""

    def connect(self, settings: Any) -> AbstractAsyncContextManager[Send]:
        """A way to send requests, each of which returns the whole response."""

    def read(self, response: Json) -> Completion:
        """Apart from sending, so that a stored response is read like a fresh one."""

    async def check(self, settings: Any) -> str:
        """What could be confirmed without a paid call. Raises what a run would raise."""


def provider(kind: str) -> Provider:
    return cast(Provider, PROVIDERS[kind])


def read(kind: str, response: Json, request: Request) -> Completion:
    """Read a response, fresh or stored. Raises `Transient` if it shows a fault and no result."""
    is_plugin = not PROVIDERS.is_built_in(kind)
    try:
        if is_plugin:
            json.dumps(response)  # The journal must be able to store it.
        if "declined" in response:
            return _read_error(response, request)
        completion = with_real_names(provider(kind).read(response), request)
        if not all(isinstance(c.name + c.arguments, str) for c in completion.tool_calls):
            raise TypeError("a tool call's name and arguments should be strings")
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if is_plugin:
            # Taken for a passing fault, a mistake in its code would buy every answer again.
            wrong_type = BadInput(
                f"the plug-in {kind}: `send` should return JSON, and `read` a Completion"
            )
            raise plugin_fault(error) or wrong_type from None
        raise Transient(f"the response is not in the shape of `{kind}` ({error!r})") from None
    empty = not (completion.text or completion.tool_calls or completion.logprobs)
    if empty and completion.stop_unknown:
        raise Transient("the answer is empty, and its stop reason is missing or unknown")
    if empty and completion.stop is Stop.DONE and completion.usage and not completion.usage.input:
        raise Transient("the answer is empty, and the server read none of the prompt")
    return completion


def _read_error(record: Json, request: Request) -> Completion:
    """Judge a stored error again, since an earlier version may have taken a fault for a result."""
    stop: Stop | None = Stop(record["declined"])
    if "status" in record:
        stop = declined(record["status"], record["body"], request)
    if stop is None:
        raise Transient(f"the error {record['status']} is a fault, not the model's result")
    # An error is not billed, unless it says so.
    return Completion(stop=stop, cost_usd=read_amount(record.get("cost_usd", 0)))
