"""The toolbox as an MCP server, for `claude-cli`, which runs the tool-calling loop itself.

python -m secgauge.tracks.prevention.serve FOLDER SETTINGS
"""

import os
import sys
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import TypeAdapter

from secgauge.core.errors import SecgaugeError
from secgauge.providers.tool_names import safe_name
from secgauge.tracks.prevention.settings import ToolKind
from secgauge.tracks.prevention.toolbox import Toolbox


async def _serve(toolbox: Toolbox) -> None:
    by_name = {safe_name(tool.name): tool for tool in toolbox.tools}

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=name, description=each.description, input_schema=each.parameters)
            for name, each in by_name.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        name = by_name[params.name].name if params.name in by_name else params.name
        # `is_error` is kept for the tool's own failure, which must leave the case open.
        try:
            text = await anyio.to_thread.run_sync(toolbox.run, name, params.arguments or {})
        except SecgaugeError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    server = Server("secgauge", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    # The settings' paths are relative to the workspace, and claude starts in an empty folder.
    os.chdir(sys.argv[1])
    with TypeAdapter(ToolKind).validate_json(sys.argv[2]).open() as opened:
        anyio.run(_serve, opened)
