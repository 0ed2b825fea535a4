"""Connections to one server, through httpx's transport.

httpx's client above it parses the address and looks for cookies on every call, which costs as
much as all the rest of a call.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from secgauge.core.errors import BadInput
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Json

MAX_RESPONSE_BYTES = 64 << 20
_EXTENSIONS = {"timeout": {"connect": 30}}


class Connection:
    def __init__(self, transport: AiohttpTransport, url: str, headers: Mapping[str, str]) -> None:
        self._transport, self._url = transport, url
        self._headers = httpx.Headers({"user-agent": "secgauge", "accept": "*/*", **headers})
        self._address = cache(lambda path: httpx.URL(url + path))

    async def fetch(self, path: str, body: Json | None) -> tuple[int, httpx.Headers, str]:
        request = httpx.Request(
            "GET" if body is None else "POST",
            self._address(path),
            headers=self._headers,
            json=body,
            extensions=_EXTENSIONS,
        )
        content = bytearray()
        try:
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_RESPONSE_BYTES:
                        raise BadInput(f"{self._url} sent over 64 MiB at once; check `base_url`")
        except (httpx.HTTPError, aiohttp.ClientError) as error:
            # aiohttp's own errors quote the request's headers, the key among them.
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise Transient(f"{self._url} did not answer ({cause})") from None
        return response.status_code, response.headers, content.decode(errors="replace")


def _proxy(url: httpx.URL) -> httpx.Proxy | None:
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(url.netloc.decode()):
        return None
    return httpx.Proxy(address if "://" in address else f"http://{address}")


@asynccontextmanager
async def connect(url: str, headers: Mapping[str, str]) -> AsyncIterator[Connection]:
    proxy = _proxy(address := httpx.URL(url))
    # httpx's own transport slows to a crawl beyond some tens of connections.
    async with AiohttpTransport(
        # Plain HTTP checks no certificate, and loading them takes longer than many calls.
        verify=address.scheme != "http" or proxy is not None,
        proxy=proxy,
        limits=httpx.Limits(max_connections=None),
    ) as transport:
        yield Connection(transport, url, headers)
