"""A model behind an HTTP address: its settings, and which key may be sent there."""

import os
import re
import socket
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from secgauge.core.errors import BadInput, Incomplete
from secgauge.providers.prices import list_price
from secgauge.providers.settings import Price, Sampled

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_CONNECT_SECONDS = 10


def _address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should start with http:// or https:// and a host; correct it")
    if parts.username or parts.password or parts.query:
        raise ValueError("may hold no credentials or query; name the key in `api_key_env`")
    return parts.geturl().rstrip("/")


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("should name an environment variable in capitals, never the key itself")
    return name


class Served(Sampled):
    model: Annotated[str, Field(min_length=1)]
    """The model's name, as the server knows it."""
    base_url: Annotated[str, AfterValidator(_address)] | None = None
    """The server's address; the vendor's own if unset."""
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None
    """The name of the environment variable that holds the key. Never write the key here."""

    vendor_url: ClassVar[str]
    vendor_key_env: ClassVar[str]
    vendor_url_env: ClassVar[str]
    knows_cost = True

    @property
    def url(self) -> str:
        return self.base_url or self.vendor_url

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"base_url": self.url}

    def list_price(self, input_tokens: int = 0, service_tier: object = None) -> Price | None:
        # The tier that served a call may not be the one that was asked for.
        served_by = {"service_tier": service_tier} if service_tier else {}
        fields = {**(self.extra or {}), **served_by}
        return list_price(self.url, str(fields.get("model", self.model)), input_tokens, fields)

    def check_budget(self) -> None:
        states_cost = urlsplit(self.url).hostname == "openrouter.ai"
        if self.budget_usd is not None and not states_cost and self.price_for() is None:
            raise BadInput(
                f"`budget_usd` needs `price`, since none is known for {self.model} at {self.url}; "
                "set it, in US dollars for a million tokens, as in `price: {input: 2, output: 10}`"
            )

    @classmethod
    def url_from_environment(cls) -> str | None:
        return os.environ.get(cls.vendor_url_env, "").strip().rstrip("/") or None

    @classmethod
    def from_environment(cls) -> dict[str, str]:
        url = cls.url_from_environment()
        return {"base_url": url} if url else {}

    def key_use(self) -> tuple[str, str]:
        return self.url, self.api_key_env or self.vendor_key_env

    def check_key(self) -> None:
        key_for(self)

    def check_ready(self) -> None:
        from urllib.request import getproxies, proxy_bypass

        key_for(self)
        self.check_budget()
        address = urlsplit(self.url)
        proxied = {address.scheme, "all"} & getproxies().keys() and not proxy_bypass(address.netloc)
        if proxied or (self.url == self.vendor_url and address.scheme == "https"):
            return
        port = address.port or {"http": 80, "https": 443}[address.scheme]
        try:
            socket.create_connection((address.hostname, port), _CONNECT_SECONDS).close()
        except OSError as error:
            raise Incomplete(
                f"{self.url} did not answer ({error}); start it, or check `base_url`"
            ) from None


class Batchable(Served):
    """A model whose vendor takes batches and caches prompts. Neither changes a journal key."""

    batch: bool = False
    """Whether to ask through the batch API, which costs half and may take a day."""
    batch_wait: bool = True
    """Whether to wait for a batch. If not, the command exits with 3 and a later run collects it."""
    prompt_cache: bool = True
    """Whether to ask the vendor to cache a long start that prompts share."""

    operational = {"batch", "batch_wait", "prompt_cache"}


def key_for(settings: Served) -> tuple[str | None, str]:
    """The key to send, and what to do if the server refuses it."""
    elsewhere = settings.url_from_environment()
    if settings.base_url is None and elsewhere not in (None, settings.url):
        raise BadInput(
            f"{settings.vendor_url_env} is set, but results may not depend on the environment; "
            "put the address in the system's `base_url`"
        )
    local = urlsplit(settings.url).hostname in _LOOPBACK
    meant_for_it = local or settings.url in (settings.vendor_url, elsewhere)
    if settings.api_key_env is None and not meant_for_it:
        return None, "no key was sent, so name its variable in `api_key_env`"
    name = settings.api_key_env or settings.vendor_key_env
    key = os.environ.get(name, "").strip()
    if not key and (settings.api_key_env or (settings.url == settings.vendor_url and not local)):
        raise BadInput(f"{name} is not set; export the key for {settings.url} in it")
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{name} holds characters that no key has; export the key again")
    return key or None, f"check the key in {name}"
