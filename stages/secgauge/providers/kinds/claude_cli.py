"""`claude -p` as a plain model: no hooks, settings, tools or folder of the user's.

A request's tools reach it through an MCP server, and it makes the calls itself.
"""

import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated

from pydantic import Field, PositiveInt

from secgauge.core.errors import BadInput
from secgauge.execute.launcher import MAX_LINE_BYTES, Printed, find_program, launch
from secgauge.execute.trees import scratch_folder
from secgauge.providers import Send
from secgauge.providers.failures import Transient, classify, declined, read_stop
from secgauge.providers.kinds.anthropic import read_usage
from secgauge.providers.messages import Completion, Json, Request, Stop, ToolCall
from secgauge.providers.reasoning import split_reasoning
from secgauge.providers.settings import Model
from secgauge.providers.tool_names import safe_name
from secgauge.providers.usage import read_amount

_ISOLATION = (
    "--tools",
    "",
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
)
_ENVIRONMENT = {
    # Keeps `@path` from reading a file in clients before 2.1.248, which ignore `client_composed`.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    # Otherwise it may hide MCP tools behind a search tool of its own.
    "ENABLE_TOOL_SEARCH": "false",
}
# Without a system prompt of ours, the client would send its own.
_SYSTEM = "Answer the user's request."
_SERVER = "secgauge"
_PREFIX = f"mcp__{_SERVER}__"
# The client's errors that are the model's own result, and the stop reason that each amounts to.
_ENDED_BY_THE_MODEL = {
    "error_max_turns": "max_tokens",
    "error_max_structured_output_retries": "end_turn",
}


class ClaudeCli(Model):
    """The `claude` client, as a plain model."""

    model: Annotated[str, Field(min_length=1)]
    """The model's name or alias, as the client takes it."""
    executable: str = "claude"
    """The client's program, if that is not `claude` on PATH."""
    max_tokens: PositiveInt | None = None
    """The most tokens in one answer."""

    calls_tools_itself = True
    knows_cost = True

    def output_limit(self) -> int | None:
        return self.max_tokens


SETTINGS = ClaudeCli


@asynccontextmanager
async def connect(settings: ClaudeCli) -> AsyncIterator[Send]:
    yield partial(_send, settings)


async def _send(settings: ClaudeCli, request: Request) -> Json:
    if len(request.messages) > 1 or (request.tools and not request.server):
        raise BadInput("claude-cli takes one message, not a conversation; use the `anthropic` kind")
    words = [settings.executable, "-p", "--output-format", "stream-json", "--verbose", *_ISOLATION]
    words += ["--input-format", "stream-json"]
    words += [f"--model={settings.model}", f"--system-prompt={request.system or _SYSTEM}"]
    if request.schema and settings.structured:
        words.append(f"--json-schema={json.dumps(request.schema)}")
    offered = [_PREFIX + safe_name(tool.name) for tool in request.tools]
    if request.server:
        program, *arguments = request.server.command
        servers = {"mcpServers": {_SERVER: {"command": program, "args": arguments}}}
        words += [f"--mcp-config={json.dumps(servers)}", f"--allowedTools={','.join(offered)}"]
        words.append(f"--max-turns={request.server.max_turns}")
    environment = os.environ | _ENVIRONMENT
    # With this, the client takes itself for a part of the session that started secgauge.
    environment.pop("CLAUDECODE", None)
    if settings.max_tokens:
        environment["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(settings.max_tokens)
    output, log = Printed(MAX_LINE_BYTES), Printed()
    with scratch_folder() as empty:
        async with launch(words, output, log, empty, environment) as process:
            process.send(_verbatim(request.messages[0].text), last=True)
            exit_code = await process.wait()
    try:
        events = [json.loads(line) for line in output.text().split("\n") if line.startswith("{")]
    except ValueError:
        events = []
    results = [event for event in events if event.get("type") == "result"]
    if not results:
        said = log.text().strip()[-300:]
        raise Transient(f"claude exited with {exit_code} and no result. {said}")
    model = _verify_isolation(events, offered)
    result = results[-1] | (_turns(events, offered) if offered else {})
    if stop_reason := _ENDED_BY_THE_MODEL.get(result.get("subtype")):
        return {"model": model, **result, "result": "", "stop_reason": stop_reason}
    # `subtype` can say "success" beside `is_error`.
    if result.get("is_error"):
        text = str(result.get("result") or result.get("subtype"))
        if re.search(r"response exceeded the \d+ output token maximum", text):
            return {"model": model, **result, "result": "", "stop_reason": "max_tokens"}
        status = result.get("api_error_status") or _status_of(text, request)
        record = classify("claude", status, text, request, {}, "log in with `claude`")
        return record | {"cost_usd": result.get("total_cost_usd", 0)}
    return {"model": model, **result}


def _verbatim(text: str) -> bytes:
    """The prompt, marked so that the client expands no `@path` and runs no `/command` in it."""
    line = {
        "type": "user",
        "message": {"role": "user", "content": text},
        "parent_tool_use_id": None,
        "session_id": "",
        "client_composed": True,
    }
    return json.dumps(line).encode() + b"\n"


def _status_of(text: str, request: Request) -> int:
    """The HTTP status that fits an error which the client gave without one."""
    if found := re.match(r"API Error: ([45]\d\d)\b", text):
        return int(found[1])
    if "/login" in text:
        return 401
    return 400 if declined(400, text, request) else 500


def _verify_isolation(events: list[Json], offered: list[str]) -> str | None:
    """The model's name, once the client's own account shows that it had our tools and no more."""
    notices = {event.get("subtype", ""): event for event in events if event.get("type") == "system"}
    if "init" not in notices:
        raise BadInput("claude did not list its tools, so its isolation is unknown; upgrade it")
    start = notices["init"]
    tools, ours = start.get("tools", ()), [_SERVER] * bool(offered)
    extras = [tool for tool in tools if tool not in ("StructuredOutput", *offered)]
    extras += [it.get("name") for it in start.get("mcp_servers", ()) if it.get("name") not in ours]
    extras += [subtype for subtype in notices if subtype.startswith("hook")]
    if extras:
        raise BadInput(f"claude was not isolated: it had {extras}; use the `anthropic` kind")
    if missing := [tool for tool in offered if tool not in tools]:
        raise Transient(f"claude did not get {missing} from the MCP server")
    return str(start["model"]) if "model" in start else None


def _turns(events: list[Json], offered: list[str]) -> Json:
    """The calls that the client made, and what the model said before the last of them."""
    calls: dict[str, Json] = {}
    said: list[str] = []
    earlier: list[str] = []
    for event in events:
        content = event.get("message", {}).get("content")
        for block in content if isinstance(content, list) else ():
            if block["type"] == "text" and event["type"] == "assistant":
                said.append(block["text"])
            elif block["type"] == "tool_use":
                earlier = said.copy()
                calls[block["id"]] = {key: block[key] for key in ("id", "name", "input")}
            elif block["type"] == "tool_result":
                call, parts = calls[block["tool_use_id"]], block.get("content", "")
                texts = [parts] if isinstance(parts, str) else [it.get("text", "") for it in parts]
                call["result"] = "\n".join(texts)
                if block.get("is_error") and call["name"] in offered:
                    raise Transient(f"claude's tool failed: {call['result'][:300]}")
    return {"calls": list(calls.values()), "earlier": earlier}


def read(response: Json) -> Completion:
    stop = read_stop(response.get("stop_reason"))
    structured = response.get("structured_output")
    text, reasoning = split_reasoning(json.dumps(structured) if structured else response["result"])
    return Completion(
        text=text,
        reasoning=reasoning,
        earlier=[split_reasoning(each)[0] for each in response.get("earlier", ())],
        tool_calls=[
            ToolCall(
                call["id"],
                call["name"].removeprefix(_PREFIX),
                json.dumps(call["input"]),
                call.get("result", ""),
            )
            for call in response.get("calls", ())
        ],
        stop=stop or Stop.DONE,
        stop_unknown=stop is None,
        usage=read_usage(response.get("usage")),
        cost_usd=read_amount(response.get("total_cost_usd")),
        model=response.get("model"),
    )


async def check(settings: ClaudeCli) -> str:
    return f"{find_program(settings.executable)} is there; its login was not tried"
