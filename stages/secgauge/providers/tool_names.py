"""Tool names that every vendor accepts. MCP also allows dots, and 128 characters."""

import re
from dataclasses import replace

from secgauge.core.digest import digest
from secgauge.providers.messages import Completion, Request

_LONGEST = 64


def safe_name(name: str) -> str:
    """`name` if vendors accept it. Otherwise a likeness, with a hash that keeps it distinct."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe == name and len(name) <= _LONGEST:
        return name
    return f"{safe[:40]}_{digest(name)[:6]}"


def with_safe_names(request: Request) -> Request:
    if not request.tools:
        return request
    tools = [replace(tool, name=safe_name(tool.name)) for tool in request.tools]
    messages = [
        replace(each, tool_calls=[replace(c, name=safe_name(c.name)) for c in each.tool_calls])
        for each in request.messages
    ]
    return replace(request, tools=tools, messages=messages)


def with_real_names(completion: Completion, request: Request) -> Completion:
    if not completion.tool_calls:
        return completion
    real = {safe_name(tool.name): tool.name for tool in request.tools}
    calls = [replace(call, name=real.get(call.name, call.name)) for call in completion.tool_calls]
    return replace(completion, tool_calls=calls)
