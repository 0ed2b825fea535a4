"""One module per way to reach a model.

A provider sends one request and reads one response. Retries, the journal and the budget live
above it, in `runner`. To add one, write its module and add its settings to `ModelKind`.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import Any, Protocol, cast

from secgauge.providers.messages import Completion, Json, Request, Stop

Send = Callable[[Request], Awaitable[Json]]


class Provider(Protocol):
    def connect(self, settings: Any) -> AbstractAsyncContextManager[Send]:
        """A way to send requests, each of which returns the whole response."""

    def read(self, response: Json) -> Completion:
        """Apart from sending, so that a stored response is read like a fresh one."""

    async def check(self, settings: Any) -> str:
        """What could be confirmed without a paid call. Raises what a run would raise."""


def provider(kind: str) -> Provider:
    return cast(Provider, import_module(f"{__name__}.{kind.replace('-', '_')}"))


def read(kind: str, response: Json) -> Completion:
    if "declined" in response:
        # An error is not billed.
        return Completion(stop=Stop(response["declined"]), cost_usd=0.0)
    return provider(kind).read(response)
