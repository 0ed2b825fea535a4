"""The settings of each model kind."""

import os
import re
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from secgauge.core.programs import Program
from secgauge.core.settings import Kind, Recording, Settings, UserFile


class Price(Settings):
    """US dollars for a million tokens. Cached tokens cost as much as input unless stated."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Asked(Kind):
    """What holds for any source of model answers, live or recorded."""

    prompt: UserFile | None = None
    repeats: PositiveInt = 1
    price: Price | None = None


class Recorded(Asked, Recording):
    """The answers in an exported journal. It never calls a model."""

    kind: Literal["recorded"]

    def deterministic_by_default(self, prompted: bool) -> bool:
        return not prompted


class Model(Asked):
    revision: str | None = None
    """Change this when the model changes under the same name."""
    structured: bool = True
    concurrency: Annotated[int, Field(ge=1, le=4096)] = 8
    requests_per_minute: PositiveFloat | None = None
    timeout: PositiveFloat = 600
    """Seconds to wait for one call. The default is that of OpenAI's and Anthropic's SDKs."""
    retries: NonNegativeInt = 6
    budget_usd: NonNegativeFloat | None = None

    operational = Kind.operational | {
        "api_key_env",
        "budget_usd",
        "concurrency",
        "executable",
        "requests_per_minute",
        "retries",
        "timeout",
    }
    main_setting = "model"

    def identity(self) -> dict[str, Any]:
        """All that can change an answer, apart from the request itself."""
        in_request_or_free = ("prompt", "repeats", "price", "logprobs")
        return {k: v for k, v in self.fingerprint().items() if k not in in_request_or_free}

    def output_limit(self) -> int | None:
        return None

    @model_validator(mode="after")
    def _budget_can_be_kept(self) -> "Model":
        if self.budget_usd is not None and (self.price is None or self.output_limit() is None):
            raise ValueError(
                "`budget_usd` needs `price` and `max_tokens` to bound a call; set both"
            )
        return self


class Sampled(Model):
    """A setting that is left unset is not sent."""

    temperature: NonNegativeFloat | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    max_tokens: PositiveInt | None = None
    extra: dict[str, JsonValue] | None = None
    """Further fields of the request. A nested one is merged with the fields already there."""

    def output_limit(self) -> int | None:
        return self.max_tokens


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
    base_url: Annotated[str, AfterValidator(_address)] | None = None
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None

    vendor_url: ClassVar[str]
    vendor_key_env: ClassVar[str]
    vendor_url_env: ClassVar[str]

    @property
    def url(self) -> str:
        return self.base_url or self.vendor_url

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"base_url": self.url}

    @classmethod
    def url_from_environment(cls) -> str | None:
        return os.environ.get(cls.vendor_url_env, "").strip().rstrip("/") or None


class OpenAI(Served):
    kind: Literal["openai"]
    seed: int | None = None
    logprobs: bool = True
    """Whether a probability is read from logprobs, where the server gives them."""
    max_tokens_field: Literal["max_completion_tokens", "max_tokens"] | None = None
    """OpenAI refuses the older name for some models; some other servers know only the older."""

    vendor_url = "https://api.openai.com/v1"
    vendor_key_env = "OPENAI_API_KEY"
    vendor_url_env = "OPENAI_BASE_URL"


class Anthropic(Served):
    kind: Literal["anthropic"]
    max_tokens: PositiveInt = 4096

    vendor_url = "https://api.anthropic.com"
    vendor_key_env = "ANTHROPIC_API_KEY"
    vendor_url_env = "ANTHROPIC_BASE_URL"


class Ollama(Served):
    kind: Literal["ollama"]
    seed: int | None = None
    logprobs: bool = True
    context: PositiveInt = 8192
    """Always sent, since Ollama's own default depends on the machine."""

    vendor_url = "http://127.0.0.1:11434"
    vendor_key_env = "OLLAMA_API_KEY"
    vendor_url_env = "OLLAMA_HOST"

    @classmethod
    def url_from_environment(cls) -> str | None:
        host = super().url_from_environment()
        if host is None or "://" in host:
            return host
        return f"http://{host}" if re.search(r":\d+$", host) else f"http://{host}:11434"


class SystemOne(Served):
    kind: Literal["systemone"]
    model: Annotated[str, Field(min_length=1)] = "jev-1.13.0"
    requests_per_minute: PositiveFloat | None = 1200
    context: PositiveInt = 32_000
    """The most tokens in the state and its longest question."""
    max_questions: PositiveInt | None = None

    vendor_url = "https://api.typesafe.ai"
    vendor_key_env = "TYPESAFE_API_KEY"
    vendor_url_env = "TYPESAFE_BASE_URL"

    def output_limit(self) -> int:
        """It writes no text, only a few tokens for each question."""
        return 1024

    @model_validator(mode="after")
    def _no_sampling(self) -> "SystemOne":
        for key in sorted({"prompt", "temperature", "top_p", "max_tokens"} & self.model_fields_set):
            raise ValueError(f"systemone takes no `{key}`; remove it")
        return self


class ClaudeCli(Model):
    kind: Literal["claude-cli"]
    model: Annotated[str, Field(min_length=1)]
    executable: str = "claude"
    max_tokens: PositiveInt | None = None

    def output_limit(self) -> int | None:
        return self.max_tokens


class Command(Sampled, Program):
    kind: Literal["command"]
    concurrency: Annotated[int, Field(ge=1, le=4096)] = 1
    reads_system: bool | None = None
    """Whether the adapter reads a request's `system`. If not, the first message repeats it."""

    main_setting = "command"


class Mock(Model):
    """Gives one reply to everything, to try a setup without a model."""

    kind: Literal["mock"]
    reply: str | None = None

    main_setting = "reply"


ModelKind = OpenAI | Anthropic | Ollama | SystemOne | ClaudeCli | Command | Mock | Recorded
