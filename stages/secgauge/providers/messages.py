"""Requests and completions, in the same words for every provider."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

Json = dict[str, Any]
Form = dict[str, tuple[str | None, bytes]]
"""The fields of an upload: each one's file name, if it is a file, and its content."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be invalid."""
    result: str | None = None
    """Set once the call has been made."""


@dataclass(frozen=True)
class ToolServer:
    """An MCP server that runs a request's tools, for a provider that makes the calls itself."""

    version: str
    max_turns: int
    command: Sequence[str]
    """No part of a journal's key, since it holds this machine's paths."""


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    tool_calls: Sequence[ToolCall] = ()
    tool_call_id: str | None = None
    original: Json | None = None
    """`Completion.original` of an assistant's turn. No part of a journal's key."""


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    system: str | None = None
    schema: Json | None = None
    """The JSON Schema that the answer should follow."""
    tools: Sequence[Tool] = ()
    top_logprobs: int | None = None
    max_tokens: int | None = None
    """In place of the model's own limit, where only the first tokens' logprobs are wanted."""
    state: Json | None = None
    questions: dict[str, str] | None = None
    """Yes-or-no questions about `state`, by name, for a kind that answers with probabilities."""
    server: ToolServer | None = None
    shared_start: int = 0
    """How many characters other requests' first messages share. No part of a journal's key."""

    def as_json(self) -> Json:
        """Without what is unset, so that a new optional field changes no journal key."""
        return dict(_plain(self))


def _plain(value: Any) -> Any:
    if isinstance(value, ToolServer):
        return [value.version, value.max_turns]
    if isinstance(value, Request | Message | Tool | ToolCall):
        return {
            key: _plain(item)
            for key, item in vars(value).items()
            if item not in (None, (), []) and key not in ("original", "shared_start")
        }
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value


class Stop(StrEnum):
    DONE = "done"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    TOO_LONG = "too_long"
    NO_TOOLS = "no_tools"
    """The request offered tools, and the model can call none."""


@dataclass(frozen=True)
class Usage:
    input: int
    """All input tokens, the cached ones included."""
    output: int
    """All output tokens, reasoning included."""
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Completion:
    text: str = ""
    stop: Stop = Stop.DONE
    reasoning: str = ""
    earlier: Sequence[str] = ()
    """What the model said before `text`, in turns that the provider ran by itself."""
    tool_calls: Sequence[ToolCall] = ()
    logprobs: Sequence[dict[str, float]] = field(default_factory=tuple)
    """For each token of the answer, the likeliest tokens and their log probabilities."""
    usage: Usage | None = None
    cost_usd: float | None = None
    """Set only where the provider itself states a cost."""
    model: str | None = None
    """The version that answered, which an alias in the request hides."""
    stop_unknown: bool = False
    """The stop reason was missing or unknown, so only the answer can show that it is whole."""
    original: Json | None = None
    """The turn in the provider's own form, with the thinking and signatures that it wants back."""


def storable(text: str) -> str:
    """`text` without the half characters that JSON can spell and Parquet cannot hold."""
    return text.encode(errors="replace").decode()


def without_unset(**values: Any) -> Json:
    return {key: value for key, value in values.items() if value is not None}
