"""The HTTP client that the served providers share, and the only code that holds a key."""

import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from secgauge.core.errors import BadInput, suggest
from secgauge.providers import Send
from secgauge.providers.failures import Transient, classify
from secgauge.providers.messages import Json, Request
from secgauge.providers.served import Served, key_for
from secgauge.providers.tool_names import with_safe_names

if TYPE_CHECKING:
    from secgauge.providers.connection import Connection

# Local servers are given words such as "ollama" for a key, and answers may use those words.
_SHORTEST_REAL_KEY = 10

Headers = Callable[[str | None], dict[str, str]]


def bearer(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


@dataclass(frozen=True)
class Api:
    """What differs between one HTTP API and the next."""

    path: str
    body: Callable[[Any, Request], Json]
    models_path: str
    model_names: Callable[[Json], list[str]]
    headers: Headers = bearer

    def connect(self, settings: Served) -> AbstractAsyncContextManager[Send]:
        return posting(settings, self.path, self.body, self.headers)

    async def check(self, settings: Served) -> str:
        async with _client(settings, self.headers) as client:
            listing = await client.exchange(self.models_path, None, Request([]))
        try:
            names = self.model_names(listing)
        except (KeyError, TypeError):
            raise BadInput(f"{settings.url} gives no list of models; check `base_url`") from None
        # A name may be listed only with its default tag or its date.
        if settings.model in {*names, *(re.sub(r"(:latest|-\d{8})$", "", name) for name in names)}:
            return f"{settings.url} accepts the key, if any, and lists {settings.model}"
        raise BadInput(
            f"{settings.url} does not list {settings.model!r}; {suggest(settings.model, names)}"
        )


def _merged(ours: Any, extra: Any) -> Any:
    """`extra` laid over a request's body, keeping the nested fields that it does not name."""
    if not isinstance(ours, dict) or not isinstance(extra, dict):
        return extra
    # Half of one JSON Schema, or of an object of another type, has no place in the other.
    if "properties" in extra or extra.get("type", ours.get("type")) != ours.get("type"):
        return extra
    return ours | {key: _merged(ours.get(key), value) for key, value in extra.items()}


@asynccontextmanager
async def posting(
    settings: Served,
    path: str,
    body: Callable[[Any, Request], Json],
    headers: Headers = bearer,
) -> AsyncIterator[Send]:
    async with _client(settings, headers) as client:

        async def send(request: Request) -> Json:
            whole = body(settings, with_safe_names(request))
            for key, value in (settings.extra or {}).items():
                whole[key] = _merged(whole.get(key), value)
            return await client.exchange(path, whole, request)

        yield send


class _Client:
    def __init__(self, http: "Connection", url: str, key: str | None, remedy: str) -> None:
        self._http, self._url, self._key, self._remedy = http, url, key, remedy

    async def exchange(self, path: str, body: Json | None, request: Request) -> Json:
        status, headers, text = await self._http.fetch(path, body)
        if self._key and (status != 200 or len(self._key) >= _SHORTEST_REAL_KEY):
            text = text.replace(self._key, "[key]")
        if status == 200:
            try:
                response = json.loads(text)
            except (ValueError, RecursionError):
                response = None
            if not isinstance(response, dict):
                raise Transient(f"{self._url} answered with no JSON object: {text[:100]!r}")
            if not response.get("error"):
                return response
        return classify(self._url, status, text, request, headers, self._remedy)


@asynccontextmanager
async def _client(settings: Served, headers: Headers) -> AsyncIterator[_Client]:
    # Imported here, because a run that the journal answers needs no HTTP library.
    from secgauge.providers.connection import connect

    key, remedy = key_for(settings)
    async with connect(settings.url, headers(key)) as connection:
        yield _Client(connection, settings.url, key, remedy)
