"""A user's MCP server as tools. Only this module and serve.py need the `mcp` extra."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile

from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, Incomplete, suggest
from secgauge.providers.child import find_program
from secgauge.providers.messages import Json, Tool, storable
from secgauge.tracks.prevention.settings import Mcp
from secgauge.tracks.prevention.toolbox import ERROR, Toolbox

# JSON-RPC's code for arguments that do not fit, which are the model's own mistake.
_INVALID_PARAMS = -32602


@contextmanager
def connected(settings: Mcp) -> Iterator[Toolbox]:
    """The SDK's loop runs in a thread of its own, so that any thread can call a tool."""
    program, *words = shlex.split(settings.command)
    environment = {name: os.environ[name] for name in settings.environment if name in os.environ}
    launch = StdioServerParameters(command=find_program(program), args=words, env=environment)
    with ExitStack() as closing:
        log = closing.enter_context(TemporaryFile("w+", errors="replace"))
        portal = closing.enter_context(start_blocking_portal())

        def last_words() -> str:
            log.seek(0)
            return log.read().strip().rpartition("\n")[2][:300]

        client = Client(stdio_client(launch, log), read_timeout_seconds=settings.timeout)
        connection = portal.wrap_async_context_manager(client)
        try:
            connection.__enter__()
            # Our own errors stay out of the SDK, which would wrap them in a group.
            closing.callback(connection.__exit__, None, None, None)
            tools = portal.call(_listed, client)
        except (MCPError, ExceptionGroup, OSError):
            raise BadInput(
                f"tool: `{settings.command}` did not answer as an MCP server with tools; "
                f"correct the command. {last_words()}"
            ) from None

        def call(name: str, arguments: Json) -> str:
            try:
                result = portal.call(client.call_tool, name, arguments)
            except MCPError as error:
                if error.code == _INVALID_PARAMS:
                    return f"{ERROR}{error.message}"
                raise Incomplete(f"`{settings.command}` failed: {error}. {last_words()}") from None
            return _text(result)

        offered = _allowed(tools, settings)
        info = client.server_info
        label = "-".join(f"{info.name} {info.version}".split()) if info else "server"
        setup = short(digest([settings.fingerprint(), [vars(each) for each in offered]]))
        yield Toolbox(storable(f"mcp:{label}@{setup}"), offered, call)


async def _listed(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += [Tool(each.name, each.description or "", each.input_schema) for each in page.tools]
        if not (cursor := page.next_cursor):
            return sorted(tools, key=lambda tool: tool.name)


def _allowed(tools: list[Tool], settings: Mcp) -> list[Tool]:
    names = [tool.name for tool in tools]
    if not names:
        raise BadInput(f"tool: `{settings.command}` offers no tools; choose another server")
    for name in settings.allow:
        if name not in names:
            raise BadInput(f"tool.allow: the server has no {name!r}; {suggest(name, names)}")
    return [tool for tool in tools if tool.name in (settings.allow or names)]


def _text(result: types.CallToolResult) -> str:
    parts = [
        part.text if isinstance(part, types.TextContent) else f"[{part.type} left out]"
        for part in result.content
    ]
    text = "\n".join(parts) or json.dumps(result.structured_content)
    return f"{ERROR}{text}" if result.is_error else text
