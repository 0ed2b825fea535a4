"""The HTTP client that the served providers share, and the only code that holds a key."""

import json
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from secgauge.core.errors import BadInput, suggest
from secgauge.providers import Send
from secgauge.providers.failures import Transient, classify
from secgauge.providers.messages import Form, Json, Request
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
    join_stream: Callable[[str], str] = str
    """Turns a streamed response into the JSON of a whole one."""

    def connect(self, settings: Served) -> AbstractAsyncContextManager[Send]:
        return posting(settings, self.path, self.body, self.headers, self.join_stream)

    async def check(self, settings: Served) -> str:
        async with open_client(settings, self.headers) as client:
            listing = await client.call(self.models_path)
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


def whole_body(settings: Served, body: Callable[[Any, Request], Json], request: Request) -> Json:
    """What is sent for a request: `body`, with safe tool names and the settings' `extra`."""
    whole = body(settings, with_safe_names(request))
    for key, value in (settings.extra or {}).items():
        whole[key] = _merged(whole.get(key), value)
    return whole


@asynccontextmanager
async def posting(
    settings: Served,
    path: str,
    body: Callable[[Any, Request], Json],
    headers: Headers = bearer,
    join_stream: Callable[[str], str] = str,
) -> AsyncIterator[Send]:
    async with open_client(settings, headers) as client:

        async def send(request: Request) -> Json:
            return await client.ask(path, whole_body(settings, body, request), request, join_stream)

        yield send


class Client:
    def __init__(self, http: "Connection", url: str, key: str | None, remedy: str) -> None:
        self._http, self._url, self._key, self._remedy = http, url, key, remedy

    async def ask(
        self, path: str, body: Json, request: Request, join_stream: Callable[[str], str]
    ) -> Json:
        """Send a request to the model, and give the response to store."""
        status, headers, text = await self._http.fetch(path, body)
        return self.read(status, join_stream(text), request, headers)

    async def call(self, path: str, body: Json | None = None, form: Form | None = None) -> Json:
        """A call that is not to the model, so that no error is a result."""
        status, headers, text = await self._http.fetch(path, body, form)
        response = self.read(status, text, Request([]), headers)
        if "declined" in response:
            raise BadInput(f"{self._url} refused {path} with {status}: {response['body'][:300]}")
        return response

    async def download(self, path: str) -> str:
        status, headers, text = await self._http.fetch(path, None, any_size=True)
        if status != 200:
            self.read(status, text, Request([]), headers)
            raise Transient(f"{self._url} answered {status} for {path}")
        return text

    def read(
        self, status: int, text: str, request: Request, headers: Mapping[str, str] | None = None
    ) -> Json:
        """The response to store, without the key. Raises for an error that is no result."""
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
        return classify(self._url, status, text, request, headers or {}, self._remedy)


@asynccontextmanager
async def open_client(settings: Served, headers: Headers = bearer) -> AsyncIterator[Client]:
    # Imported here, because a run that the journal answers needs no HTTP library.
    from secgauge.providers.connection import connect

    key, remedy = key_for(settings)
    async with connect(settings.url, headers(key)) as connection:
        yield Client(connection, settings.url, key, remedy)
