"""Connections to one server, through httpx's transport.

httpx's client above it parses the address and looks for cookies on every call, which costs as
much as all the rest of a call.
"""

import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cache
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from secgauge.core.errors import BadInput
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Form, Json

MAX_RESPONSE_BYTES = 64 << 20
_EXTENSIONS = {"timeout": {"connect": 30}}


class Connection:
    def __init__(
        self, transport: AiohttpTransport, url: str, headers: Mapping[str, str], route: str
    ) -> None:
        self._transport, self._url, self._route = transport, url, route
        self._headers = httpx.Headers({"user-agent": "secgauge", "accept": "*/*", **headers})
        self._address = cache(lambda path: httpx.URL(url + path))

    async def fetch(
        self, path: str, body: Json | None, form: Form | None = None, any_size: bool = False
    ) -> tuple[int, httpx.Headers, str]:
        request = httpx.Request(
            "GET" if body is None and form is None else "POST",
            self._address(path),
            headers=self._headers,
            json=body,
            files=form,
            extensions=_EXTENSIONS,
        )
        request.read()
        content = bytearray()
        try:
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_RESPONSE_BYTES and not any_size:
                        raise BadInput(f"{self._url} sent over 64 MiB at once; check `base_url`")
        except (httpx.HTTPError, aiohttp.ClientError) as error:
            if isinstance(error.__cause__, aiohttp.ClientConnectorCertificateError):
                raise BadInput(
                    f"the certificate of {self._url}{self._route} is not trusted "
                    f"({error.__cause__.certificate_error}); set SSL_CERT_FILE to a PEM file "
                    "with the authority that signed it"
                ) from None
            # aiohttp's own errors quote the request's headers, the key among them.
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise Transient(f"{self._url} did not answer{self._route} ({cause})") from None
        return response.status_code, response.headers, content.decode(errors="replace")


def _proxy(url: httpx.URL) -> tuple[httpx.Proxy | None, str]:
    """The proxy that the environment gives for `url`, and the variable that names it."""
    proxies = getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    address = proxies.get(scheme)
    exempt = proxy_bypass(url.netloc.decode()) or _in_networks(url.host, proxies.get("no", ""))
    if not address or exempt:
        return None, ""
    variable = f"{scheme}_proxy" if f"{scheme}_proxy" in os.environ else f"{scheme.upper()}_PROXY"
    with suppress(ValueError, httpx.InvalidURL):
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
        if proxy.url.scheme in ("http", "https") and proxy.url.host:
            return proxy, variable
    # The address is not shown, since it may hold a password.
    raise BadInput(
        f"{variable} should be an http:// or https:// address, and SOCKS is not supported; "
        f"correct it, or add {url.host} to NO_PROXY"
    )


def _in_networks(host: str, no_proxy: str) -> bool:
    """Whether NO_PROXY has a range such as 10.0.0.0/8 with `host` in it, which urllib ignores."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False


def _authorities() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise BadInput(
            f"SSL_CERT_FILE names {os.environ.get('SSL_CERT_FILE')}, which gives no certificates "
            f"({error.strerror}); name a PEM file, or unset it"
        ) from None


@asynccontextmanager
async def connect(url: str, headers: Mapping[str, str]) -> AsyncIterator[Connection]:
    address = httpx.URL(url)
    proxy, variable = _proxy(address)
    # Plain HTTP checks no certificate, and loading them takes longer than many calls.
    plain = address.scheme == "http" and proxy is None
    # httpx's own transport slows to a crawl beyond some tens of connections.
    async with AiohttpTransport(
        verify=False if plain else _authorities(),
        proxy=proxy,
        limits=httpx.Limits(max_connections=None),
    ) as transport:
        route = f" through the proxy in {variable}" if proxy else ""
        yield Connection(transport, url, headers, route)
