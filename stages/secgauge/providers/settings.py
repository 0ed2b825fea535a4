"""The settings of each model kind."""

import asyncio
from typing import Annotated, Any, ClassVar

from pydantic import (
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from secgauge import providers
from secgauge.core.errors import Incomplete
from secgauge.core.settings import Kind, Recording, Settings, UserFile
from secgauge.providers.failures import Transient

_CHECK_SECONDS = 20


class Price(Settings):
    """US dollars for a million tokens. Cached tokens cost as much as input unless stated."""

    input: NonNegativeFloat
    """US dollars for a million input tokens."""
    output: NonNegativeFloat
    """US dollars for a million output tokens, reasoning included."""
    cache_read: NonNegativeFloat | None = None
    """US dollars for a million tokens read from the cache; as `input` if unset."""
    cache_write: NonNegativeFloat | None = None
    """US dollars for a million tokens written to the cache; as `input` if unset."""


class ModelSettings(Kind):
    """What holds for any source of model answers, live or recorded."""

    prompt: UserFile | None = None
    """A Jinja template in place of the built-in prompt, which `secgauge prompt` prints."""
    repeats: PositiveInt = 1
    """How many times each case is asked."""
    price: Price | None = None
    """What tokens cost outside a batch, in place of the list price or the server's figure."""

    uses_prompt = True


class Replay(ModelSettings, Recording):
    """The answers that an earlier run exported. Nothing is called."""


class Model(ModelSettings):
    revision: str | None = None
    """Change this when the model changes under the same name."""
    structured: bool = True
    """Whether to send the answer's JSON Schema. Turn it off for a server that refuses one."""
    concurrency: Annotated[int, Field(ge=1, le=4096)] = 8
    """The most calls at one time."""
    requests_per_minute: PositiveFloat | None = None
    """The most calls that start in one minute."""
    timeout: PositiveFloat = 600
    """Seconds to wait for one call. The default is that of OpenAI's and Anthropic's SDKs."""
    retries: NonNegativeInt = 6
    """How often a failed call is tried again. One that times out is retried only once."""
    budget_usd: NonNegativeFloat | None = None
    """The most US dollars that one stage or run may newly spend, at `price` or the list price."""

    operational = {
        "api_key_env",
        "budget_usd",
        "concurrency",
        "executable",
        "requests_per_minute",
        "retries",
        "timeout",
    }
    main_setting = "model"
    paid = True
    gives_probabilities: ClassVar[bool] = False
    """Whether it answers a request's yes-or-no `questions` with probabilities."""
    reads_text: ClassVar[bool] = True
    calls_tools_itself: ClassVar[bool] = False
    """Whether it runs the loop of tool calls, through an MCP server, and takes only one turn."""
    is_mock: ClassVar[bool] = False
    knows_cost: ClassVar[bool] = False
    """Whether a call's cost can be known without `price`, from a list or from the response."""

    def identity(self) -> dict[str, Any]:
        """All that can change an answer, apart from the request itself."""
        in_request_or_free = ("prompt", "repeats", "price", "logprobs", "plugin")
        return {k: v for k, v in self.fingerprint().items() if k not in in_request_or_free}

    def output_limit(self) -> int | None:
        return None

    def seconds_for_call(self) -> float:
        return self.timeout

    def list_price(self, input_tokens: int = 0, service_tier: object = None) -> Price | None:
        """The seller's published price for a call with this much input, if it is known."""
        return None

    def price_for(self, input_tokens: int = 0) -> Price | None:
        return self.price or self.list_price(input_tokens)

    def check_budget(self) -> None:
        """Raise if `budget_usd` rests on a list price, and there is none."""

    def may_refuse_tools(self) -> bool:
        """Whether a request with tools may be refused for a reason that a setting can remove."""
        return False

    def costs_money(self) -> bool:
        return not self.is_mock

    def gives_logprobs(self) -> bool:
        return bool(dict(self).get("logprobs"))

    def check(self) -> str:
        self.check_budget()
        asking = providers.provider(self.kind).check(self)
        try:
            return asyncio.run(asyncio.wait_for(asking, _CHECK_SECONDS))
        except TimeoutError:
            raise Incomplete(f"no answer in {_CHECK_SECONDS} s; check `base_url`") from None
        except Transient as error:
            raise Incomplete(str(error)) from None

    @model_validator(mode="after")
    def _budget_can_be_kept(self) -> "Model":
        if self.budget_usd is not None and self.price is None and not self.knows_cost:
            raise ValueError("`budget_usd` needs `price` for this kind; set it")
        return self


class Sampled(Model):
    """A setting that is left unset is not sent."""

    temperature: NonNegativeFloat | None = None
    """The sampling temperature; the model's own if unset."""
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of probability that sampling draws from; the model's own if unset."""
    max_tokens: PositiveInt | None = None
    """The most tokens in one answer."""
    extra: dict[str, JsonValue] | None = None
    """Further fields of the request. A nested one is merged with the fields already there."""

    def output_limit(self) -> int | None:
        return self.max_tokens
