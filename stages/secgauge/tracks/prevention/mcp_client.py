"""Speaking to a user's MCP server. Only this module and serve.py need the `mcp` extra."""

import asyncio
import json
import math
import os
import shlex
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from secgauge.core.errors import BadInput, ToolFailed
from secgauge.execute.launcher import Printed, find_program, last_line, launch
from secgauge.execute.source.site import Site
from secgauge.providers.messages import Json, Tool

# JSON-RPC's code for arguments that do not fit, which are the model's own mistake.
_INVALID_PARAMS = -32602


@dataclass(frozen=True)
class Server:
    label: str
    tools: list[Tool]
    call: Callable[[str, Json], tuple[str, bool]]
    """Gives a tool's text, and whether that is an error."""


@contextmanager
def connected(
    command: str, variables: Collection[str], timeout: float, site: Site
) -> Iterator[Server]:
    """The SDK's loop runs in a thread of its own, so that any thread can call a tool."""
    program, *words = shlex.split(command)
    environment = {name: os.environ[name] for name in variables if name in os.environ}
    log = Printed()
    environment = site.environment(get_default_environment() | environment)
    program = str(site.home / program) if os.sep in program else program
    found = find_program(program, path=environment.get("PATH", ""))
    streams = _streams([found, *words], site.home, environment, log)
    with ExitStack() as closing:
        portal = closing.enter_context(start_blocking_portal())
        client = Client(streams, read_timeout_seconds=timeout)
        connection = portal.wrap_async_context_manager(client)
        try:
            connection.__enter__()
            # Our own errors stay out of the SDK, which would wrap them in a group.
            closing.callback(connection.__exit__, None, None, None)
            tools = portal.call(_listed, client)
        except (MCPError, ExceptionGroup, OSError):
            raise BadInput(
                f"tool: `{command}` did not answer as an MCP server with tools; "
                f"correct the command. {last_line(log.text())}"
            ) from None

        def call(name: str, arguments: Json) -> tuple[str, bool]:
            try:
                result = portal.call(client.call_tool, name, arguments)
            except MCPError as error:
                if error.code == _INVALID_PARAMS:
                    return error.message, True
                raise ToolFailed(f"`{command}` failed: {error}. {last_line(log.text())}") from None
            parts = [
                part.text if isinstance(part, types.TextContent) else f"[{part.type} left out]"
                for part in result.content
            ]
            return "\n".join(parts) or json.dumps(result.structured_content), result.is_error

        info = client.server_info
        label = "-".join(f"{info.name} {info.version}".split()) if info else "server"
        yield Server(label, tools, call)


@asynccontextmanager
async def _streams(
    words: list[str], folder: Path, environment: dict[str, str], log: Printed
) -> AsyncIterator[Any]:
    """The SDK's transport, over a process that our launcher starts."""
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
    outgoing, to_server = anyio.create_memory_object_stream[SessionMessage](math.inf)

    def receive(line: str) -> None:
        # Servers print banners and logs among their messages.
        with suppress(ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
            to_client.send_nowait(SessionMessage(message))

    async with launch(words, Printed(0, receive), log, folder, environment) as process:

        async def send() -> None:
            async for each in to_server:
                line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                process.send(line.encode() + b"\n")

        sending, ending = asyncio.create_task(send()), asyncio.create_task(process.wait())
        ending.add_done_callback(lambda _: to_client.close())
        try:
            yield incoming, outgoing
        finally:
            sending.cancel()
            await process.let_finish()


async def _listed(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += [Tool(each.name, each.description or "", each.input_schema) for each in page.tools]
        if not (cursor := page.next_cursor):
            return sorted(tools, key=lambda tool: tool.name)
